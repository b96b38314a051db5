// Hides the groups that have too few members.

/** @type {Record<string, number>} */
const settings = { "min-members": 1 };

/** @type {typeof import("lagline:plugin/setup@1.0.0")} */
export const setup = {
  configure(settingsJson) {
    for (const [key, value] of Object.entries(JSON.parse(settingsJson))) {
      // Text that is thrown is an error for the operator. Anything else is a crash.
      if (!Object.hasOwn(settings, key)) throw `${key}: unknown key, expected one of ${Object.keys(settings)}`;
      if (typeof value !== typeof settings[key]) throw `${key}: expected a value such as ${settings[key]}`;
      settings[key] = value;
    }
  },
};

/** @type {typeof import("lagline:plugin/filter@1.0.0")} */
export const filter = {
  cuts(snapshot) {
    return snapshot.groups().flatMap((group, index) =>
      // A count that lagline could not read is undefined, and hides nothing.
      group.members !== undefined && group.members < settings["min-members"]
        ? [{ tag: "drop", val: { tag: "group", val: index } }]
        : [],
    );
  },
};
