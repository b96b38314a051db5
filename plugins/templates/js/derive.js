// Counts the groups that are too far behind.

/** @type {Record<string, number>} */
const settings = { "max-offsets": 100 };

/** @type {typeof import("lagline:plugin/setup@1.1.0")} */
export const setup = {
  configure(settingsJson) {
    for (const [key, value] of Object.entries(JSON.parse(settingsJson))) {
      // lagline shows a thrown string to the operator as an error. Throwing anything else is a crash.
      if (!Object.hasOwn(settings, key)) throw `${key}: unknown key, expected one of ${Object.keys(settings)}`;
      if (typeof value !== typeof settings[key]) throw `${key}: expected a value such as ${settings[key]}`;
      settings[key] = value;
    }
  },
};

/** @type {typeof import("lagline:plugin/derive@1.1.0")} */
export const derive = {
  gauges(snapshot) {
    const limit = settings["max-offsets"];
    const behind = snapshot.groups().filter((group) => (group.backlog.offsets ?? 0) > limit);
    const points = [{ labels: [{ name: "over", value: String(limit) }], value: behind.length }];
    return [{ name: "groups_behind", help: "Groups that are known to be too far behind.", points }];
  },
};
