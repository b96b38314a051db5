// A group's recent lag. Only the lines are SVG, so that they can stretch while the text keeps its size.

/** @import { Sample } from "./api.js" */
import { element } from "./dom.js";
import { compact, count, duration, timeOfDay } from "./format.js";
import { card, emptyState, muted } from "./parts.js";

/** @typedef {{title: string, field: "lag" | "lag_seconds", tops: number[], exact: Format, brief: Format}} Measure */
/** @typedef {(value: number | null) => string} Format */

/** @type {(factors: number[], units: number[]) => number[]} */
const multiples = (factors, units) => units.flatMap((unit) => factors.map((factor) => factor * unit));
const POWERS_OF_TEN = Array.from({ length: 18 }, (_, power) => 10 ** power);

/**
 * An axis ends at one of `tops`, whose halves are round too. The least is high enough that a small lag looks small.
 * @type {Measure[]}
 */
const MEASURES = [
  {
    title: "Time lag",
    field: "lag_seconds",
    tops: [
      ...multiples([10, 20, 30, 40], [1]),
      ...multiples([1, 2, 3, 4, 6, 10, 20, 30, 40], [60]),
      ...multiples([1, 2, 4, 6, 12], [3600]),
      ...multiples([86_400, 2 * 86_400, 4 * 86_400, 6 * 86_400], POWERS_OF_TEN),
    ],
    exact: duration,
    brief: duration,
  },
  {
    title: "Offset lag",
    field: "lag",
    tops: multiples([100, 150, 200, 300, 400, 600, 800], POWERS_OF_TEN),
    exact: count,
    brief: compact,
  },
];

/**
 * Splits the points where a figure is unknown, so that no line is drawn across an outage.
 * @param {Array<{x: number, y: number | null}>} points
 */
function outlines(points) {
  /** @type {Array<typeof points>} */
  const runs = [[]];
  for (const point of points) {
    if (point.y === null) runs.push([]);
    else runs[runs.length - 1].push(point);
  }
  const drawn = runs.filter((run) => run.length > 0);
  // With round caps, `h0` makes a lone point a dot.
  const lines = drawn.map((run) => `M${run.map(({ x, y }) => `${x} ${y}`).join("L")}h0`);
  const areas = drawn.map((run, at) => `${lines[at]}V100H${run[0].x}z`);
  return { line: lines.join(""), area: areas.join("") };
}

/**
 * @param {Sample[]} samples
 * @param {Measure} measure
 */
function chart(samples, { title, field, tops, exact, brief }) {
  const known = samples.flatMap((sample) => sample[field] ?? []);
  const heading = `${title} history`;
  if (known.length === 0) return card(heading, null, emptyState("Not known"));

  const peak = Math.max(...known);
  const top = tops.find((each) => each >= peak) ?? peak;
  const times = samples.map((sample) => Date.parse(sample.at));
  const [start, end] = [times[0], times[times.length - 1]];
  const points = samples.map(({ [field]: value }, at) => ({
    x: (100 * (times[at] - start)) / (end - start || 1),
    y: value === null ? null : 100 - (100 * value) / top,
  }));
  const { line, area } = outlines(points);
  const lines = element(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    element("path.area", { d: area }),
    element("path.line", { d: line }),
  );
  const readings = points.map(({ x }, at) => {
    const [from, to] = [at - 1, at + 1].map((neighbour) => (x + (points[neighbour]?.x ?? x)) / 2);
    const text = `${timeOfDay(times[at])} · ${exact(samples[at][field])}`;
    return element("span.reading", {
      "data-text": text,
      style: { "--from": `${from}%`, "--to": `${to}%`, "--at": `${x}%` },
    });
  });
  /** @type {(selector: string, marks: string[]) => import("./dom.js").Sketch} */
  const axis = (selector, marks) =>
    element(
      selector,
      {},
      marks.map((mark) => element("span", {}, mark)),
    );
  const summary = `${title} from ${exact(known[0])} at ${timeOfDay(start)} to ${exact(known[known.length - 1])}, at most ${exact(peak)}`;
  return card(
    heading,
    muted(`Last ${duration((end - start) / 1000)}, peak ${exact(peak)}`),
    element(
      "div.chart",
      { role: "img", "aria-label": summary },
      axis("div.values", [top, top / 2, 0].map(brief)),
      element("div.plot", {}, lines, readings),
      axis("div.times", [start, (start + end) / 2, end].map(timeOfDay)),
    ),
  );
}

/** @param {Sample[]} samples */
export function historyCharts(samples) {
  if (samples.length < 2)
    return card("History", null, emptyState("No history", "It takes two snapshots, and a --web.history above 0."));
  return element(
    "div.pair",
    {},
    MEASURES.map((measure) => chart(samples, measure)),
  );
}
