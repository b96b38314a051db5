// Hides the groups that have too few members.

/** @type {Record<string, number>} */
const settings = { "min-members": 1 };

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

/** @type {typeof import("lagline:plugin/filter@1.1.0")} */
export const filter = {
  cuts(snapshot) {
    /** @type {import("lagline:plugin/filter@1.1.0").Cut[]} */
    const cuts = [];
    for (const [index, group] of snapshot.groups().entries()) {
      // The member count is undefined when lagline could not read it. Such a group stays.
      if (group.members !== undefined && group.members < settings["min-members"]) {
        cuts.push({ tag: "drop", val: { tag: "group", val: index } });
      }
    }
    return cuts;
  },
};
