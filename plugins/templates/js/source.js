// Shows a consumer that keeps its offsets in JSON, as {"TOPIC": {"PARTITION": NEXT_OFFSET}}, as a group.

/* global TextDecoder */
import { read } from "lagline:plugin/inputs@1.1.0";

/** @type {Record<string, string>} */
const settings = { group: "nightly-export" };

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

/** @type {typeof import("lagline:plugin/source@1.1.0")} */
export const source = {
  groups() {
    const topics = [];
    try {
      // The operator grants this input with --plugin.input=PLUGIN=offsets=SOURCE.
      for (const entry of read("offsets")) {
        for (const [topic, byPartition] of Object.entries(JSON.parse(new TextDecoder().decode(entry.value)))) {
          const offsets = Object.entries(byPartition).map(([number, offset]) => ({
            partition: Number(BigInt(number)),
            offset: BigInt(offset),
          }));
          topics.push({ topic, offsets });
        }
      }
    } catch (error) {
      throw `cannot read UTF-8 JSON with offsets by topic and partition from the input: ${error}`;
    }
    return [{ name: settings.group, topics, startsAtEarliest: false }];
  },
};
