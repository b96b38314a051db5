// Charts of a group's recent lag. Only the lines are SVG, so that they can stretch while the text keeps its size.

/** @import { Sample } from "../api.js" */
import { compact, count, duration, timeOfDay } from "../format.js";
import { element } from "../virtual-dom.js";
import { card, emptyState, muted } from "./widgets.js";

/**
 * @typedef {object} Series
 * @property {string} title
 * @property {"lag" | "lag_seconds"} field
 * @property {number[]} axisMaxima The values at which the axis may end. Half of each is a round number too, and the
 *   smallest is high enough that a small lag looks small.
 * @property {(value: number | null) => string} formatValue
 * @property {(value: number | null) => string} formatAxisLabel
 */
/** @typedef {{x: number, y: number | null}} Point Both coordinates are percentages of the plot's size. */

const POWERS_OF_TEN = Array.from({ length: 18 }, (_, power) => 10 ** power);
const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** @type {(factors: number[], units: number[]) => number[]} */
const multiples = (factors, units) => units.flatMap((unit) => factors.map((factor) => factor * unit));

/** @type {Series[]} */
const SERIES = [
  {
    title: "Time lag",
    field: "lag_seconds",
    axisMaxima: [
      ...multiples([10, 20, 30, 40], [1]),
      ...multiples([1, 2, 3, 4, 6, 10, 20, 30, 40], [MINUTE]),
      ...multiples([1, 2, 4, 6, 12], [HOUR]),
      ...multiples([DAY, 2 * DAY, 4 * DAY, 6 * DAY], POWERS_OF_TEN),
    ],
    formatValue: duration,
    formatAxisLabel: duration,
  },
  {
    title: "Offset lag",
    field: "lag",
    axisMaxima: multiples([100, 150, 200, 300, 400, 600, 800], POWERS_OF_TEN),
    formatValue: count,
    formatAxisLabel: compact,
  },
];

/**
 * The line breaks wherever the lag is unknown, so that an outage shows as a gap.
 * @param {Point[]} points
 */
function lineAndArea(points) {
  /** @type {Point[][]} */
  const segments = [[]];
  for (const point of points) {
    if (point.y === null) segments.push([]);
    else segments[segments.length - 1].push(point);
  }
  let line = "";
  let area = "";
  for (const segment of segments) {
    if (segment.length === 0) continue;
    // With round line caps, `h0` draws a single point as a dot.
    const path = `M${segment.map(({ x, y }) => `${x} ${y}`).join("L")}h0`;
    line += path;
    area += `${path}V100H${segment[0].x}z`;
  }
  const props = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };
  return element("svg", props, element("path.area", { d: area }), element("path.line", { d: line }));
}

/**
 * A point's tooltip shows while the pointer is nearer to that point than to its neighbours.
 * @param {Point[]} points
 * @param {string[]} texts
 */
function tooltips(points, texts) {
  return points.map(({ x }, index) => {
    const left = (x + (points[index - 1]?.x ?? x)) / 2;
    const right = (x + (points[index + 1]?.x ?? x)) / 2;
    const style = { "--from": `${left}%`, "--to": `${right}%`, "--x": `${x}%` };
    return element("span.tooltip-area", { "data-text": texts[index], style });
  });
}

/**
 * @param {string} selector
 * @param {string[]} labels
 */
function axis(selector, labels) {
  const spans = labels.map((label) => element("span", {}, label));
  return element(selector, {}, spans);
}

/**
 * @param {Sample[]} samples
 * @param {Series} series
 */
function chart(samples, { title, field, axisMaxima, formatValue, formatAxisLabel }) {
  const cardTitle = `${title} history`;
  const values = samples.map((sample) => sample[field]);
  const knownValues = values.filter((value) => value !== null);
  if (knownValues.length === 0) return card(cardTitle, null, emptyState("Unknown"));

  const peak = Math.max(...knownValues);
  const axisMaximum = axisMaxima.find((maximum) => maximum >= peak) ?? peak;
  const times = samples.map((sample) => Date.parse(sample.at));
  const start = times[0];
  const end = times[times.length - 1];
  const points = values.map((value, index) => ({
    x: (100 * (times[index] - start)) / (end - start || 1),
    y: value === null ? null : 100 - (100 * value) / axisMaximum,
  }));
  const tooltipTexts = values.map((value, index) => `${timeOfDay(times[index])} · ${formatValue(value)}`);

  const first = formatValue(knownValues[0]);
  const last = formatValue(knownValues[knownValues.length - 1]);
  const description = `${title} went from ${first} at ${timeOfDay(start)} to ${last}, peaking at ${formatValue(peak)}`;
  return card(
    cardTitle,
    muted(`Last ${duration((end - start) / 1000)}, peak ${formatValue(peak)}`),
    element(
      "div.chart",
      { role: "img", "aria-label": description },
      axis("div.values", [axisMaximum, axisMaximum / 2, 0].map(formatAxisLabel)),
      element("div.plot", {}, lineAndArea(points), tooltips(points, tooltipTexts)),
      axis("div.times", [start, (start + end) / 2, end].map(timeOfDay)),
    ),
  );
}

/** @param {Sample[]} samples */
export function lagCharts(samples) {
  if (samples.length < 2) {
    return card("History", null, emptyState("No history", "A chart needs two samples, and a --web.history above 0."));
  }
  const charts = SERIES.map((series) => chart(samples, series));
  return element("div.pair", {}, charts);
}
