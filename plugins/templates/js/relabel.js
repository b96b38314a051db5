// Labels each group with its team, which is the start of its name.

/** @type {Record<string, string>} */
const settings = { separator: "-" };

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

/** @type {typeof import("lagline:plugin/relabel@1.1.0")} */
export const relabel = {
  edits(snapshot) {
    return snapshot.groups().flatMap((group, index) => {
      const [team, ...rest] = group.name.split(settings.separator);
      if (rest.length === 0) return [];
      return [{ owners: [{ tag: "group", val: index }], change: { tag: "set", val: { name: "team", value: team } } }];
    });
  },
};
