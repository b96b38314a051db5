// Counts the snapshots in which each group was too far behind.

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

/** @type {typeof import("lagline:plugin/count@1.1.0")} */
export const count = {
  counters(snapshot) {
    // Adding 0 keeps the series.
    const increments = snapshot.groups().map((group) => ({
      labels: [{ name: "group", value: group.name }],
      value: (group.backlog.offsets ?? 0) > settings["max-offsets"] ? 1 : 0,
    }));
    return [{ name: "snapshots_behind_total", help: "Snapshots in which the group was too far behind.", increments }];
  },
};
