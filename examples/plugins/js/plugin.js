// Alerts on a partition that is much further behind than the rest of its subscription, and counts such partitions.

/**
 * A partition is hot when its lag is more than `factor` times the mean lag of the other partitions.
 * @type {Record<string, number>}
 */
const settings = { factor: 3, "min-offsets": 1000 };

/**
 * Returns the index and lag of each hot position. Reading two columns costs far less than `snapshot.positions()`.
 * @param {import("lagline:plugin/data@1.1.0").Snapshot} snapshot
 * @returns {{index: number, lag: number}[]}
 */
function findHotPositions(snapshot) {
  const subscriptions = Float64Array.from(snapshot.integers("positions", "subscription") ?? [], Number);
  const lags = Float64Array.from(snapshot.integers("positions", "offsets") ?? [], Number);
  const counts = new Float64Array(snapshot.rowCount("subscriptions"));
  const totals = counts.slice();
  for (let index = 0; index < lags.length; index++) {
    // The lag is -1 if the position is uncommitted or could not be read.
    if (lags[index] < 0) continue;
    counts[subscriptions[index]] += 1;
    totals[subscriptions[index]] += lags[index];
  }
  const { factor, "min-offsets": minOffsets } = settings;
  const hot = [];
  for (let index = 0; index < lags.length; index++) {
    const lag = lags[index];
    const subscription = subscriptions[index];
    if (lag >= minOffsets && lag * (counts[subscription] - 1) > factor * (totals[subscription] - lag)) {
      hot.push({ index, lag });
    }
  }
  return hot;
}

/** @type {typeof import("lagline:plugin/setup@1.1.0")} */
export const setup = {
  configure(settingsJson) {
    for (const [key, value] of Object.entries(JSON.parse(settingsJson))) {
      if (!Object.hasOwn(settings, key) || typeof value !== "number" || value < 1) {
        throw `${key}: expected \`factor\` or \`min-offsets\`, with a number of 1 or more`;
      }
      settings[key] = value;
    }
  },
};

/** @type {typeof import("lagline:plugin/alert@1.1.0")} */
export const alert = {
  conditions: (snapshot) =>
    findHotPositions(snapshot).map(({ index, lag }) => ({
      name: "HotPartition",
      target: { tag: "position", val: index },
      labels: [],
      annotations: [{ name: "summary", value: `${lag} offsets behind, far more than the other partitions` }],
      forSeconds: 4,
    })),
};

/** @type {typeof import("lagline:plugin/derive@1.1.0")} */
export const derive = {
  gauges: (snapshot) => [
    {
      name: "hot_partitions",
      help: "Positions far behind the rest of their subscription.",
      points: [{ labels: [], value: findHotPositions(snapshot).length }],
    },
  ],
};
