// Alerts when a group is too far behind on a topic.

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

/** @type {typeof import("lagline:plugin/alert@1.1.0")} */
export const alert = {
  conditions(snapshot) {
    const groups = snapshot.groups();
    return snapshot.subscriptions().flatMap(({ group, backlog: { offsets } }, index) => {
      if (offsets === undefined || offsets <= settings["max-offsets"]) return [];
      return [
        {
          name: "TooFarBehind",
          target: { tag: "subscription", val: index },
          labels: [],
          annotations: [{ name: "summary", value: `${groups[group].name} is ${offsets} offsets behind` }],
          forSeconds: 0,
        },
      ];
    });
  },
};
