// How status, lag and trend are shown. Each has a word and a shape besides its colour.

/** @import { Figures, Status, Trend } from "./api.js" */
/** @import { Icon, Tone } from "./parts.js" */
/** @import { Column } from "./table.js" */
import { element } from "./dom.js";
import { DASH, count, duration } from "./format.js";
import { badge, icon, muted } from "./parts.js";

/**
 * Worst first.
 * @type {Record<Status, {word: string, tone: Tone, shape: Icon, meaning: string}>}
 */
export const STATUSES = {
  "losing-data": { word: "Losing data", tone: "bad", shape: "warning", meaning: "Records were deleted unread." },
  rewound: { word: "Rewound", tone: "bad", shape: "rewind", meaning: "A commit went back, or lies past the end." },
  stopped: { word: "Stopped", tone: "bad", shape: "stop", meaning: "Records wait, and no instance is reading them." },
  stalled: { word: "Stalled", tone: "bad", shape: "pause", meaning: "Records wait, and the commit stands still." },
  "falling-behind": { word: "Falling behind", tone: "warn", shape: "up", meaning: "The lag keeps rising." },
  abandoned: {
    word: "Abandoned",
    tone: "plain",
    shape: "slash",
    meaning: "No instance holds a topic that it once read.",
  },
  unknown: { word: "Unknown", tone: "plain", shape: "question", meaning: "A part of it could not be read." },
  ok: { word: "OK", tone: "good", shape: "check", meaning: "Nothing is stalled or falling behind." },
};

export const WORST_FIRST = /** @type {Status[]} */ (Object.keys(STATUSES));

/** @type {Record<Trend, {word: string, shape: Icon}>} */
const TRENDS = {
  "caught-up": { word: "Caught up", shape: "check" },
  recovering: { word: "Recovering", shape: "down" },
  steady: { word: "Steady", shape: "level" },
  growing: { word: "Growing", shape: "up" },
};

/** @typedef {Pick<Figures, "status" | "lag" | "lag_seconds">} Standing */

/** @type {(one: Standing, other: Standing) => number} */
const byStatus = (one, other) => WORST_FIRST.indexOf(one.status) - WORST_FIRST.indexOf(other.status);

/**
 * For the lists that the API gives unsorted.
 * @param {Standing} one
 * @param {Standing} other
 */
export function worstFirst(one, other) {
  return byStatus(one, other) || (other.lag_seconds ?? -1) - (one.lag_seconds ?? -1);
}

/**
 * By offsets, since one topic's partitions have nearly the same time lag and would keep changing places.
 * @param {Standing} one
 * @param {Standing} other
 */
export function worstPartitionFirst(one, other) {
  return byStatus(one, other) || (other.lag ?? -1) - (one.lag ?? -1);
}

/** @param {Status} status */
export function statusBadge(status) {
  const { tone, shape, word } = STATUSES[status];
  return badge(tone, shape, word);
}

/** @param {Pick<Figures, "lag_seconds" | "lag_uncertainty_seconds">} figures */
export function isLowerBound({ lag_seconds, lag_uncertainty_seconds }) {
  return lag_seconds !== null && lag_uncertainty_seconds === null;
}

/** @param {Pick<Figures, "lag_seconds" | "lag_uncertainty_seconds">} figures */
export function timeLag(figures) {
  return `${isLowerBound(figures) ? "≥ " : ""}${duration(figures.lag_seconds)}`;
}

/** @param {Figures} figures */
export function trend({ trend, status }) {
  if (trend === null) return muted(DASH);
  // The rates of a group that is well swing about, which is no cause for alarm.
  const tone =
    trend === "recovering" ? "good" : trend === "growing" && status !== "ok" ? STATUSES[status].tone : "plain";
  return element("span.trend", { class: tone }, icon(TRENDS[trend].shape), TRENDS[trend].word);
}

/** @param {Figures} figures */
export function catchUp({ status, trend, catch_up_seconds, consumed_per_second }) {
  if (trend === "caught-up") return muted("Done");
  if (status === "ok" && trend === "steady" && consumed_per_second) return muted("Keeping pace");
  if (catch_up_seconds !== null) return `in ${duration(catch_up_seconds)}`;
  return muted(status === "ok" || trend === null ? DASH : "Not gaining");
}

/**
 * What groups, subscriptions and instances have in common.
 * @type {Record<"status" | "timeLag" | "lag" | "trend" | "catchUp", Column<Figures>>}
 */
export const FIGURE_COLUMNS = {
  status: { title: "Status", cell: (row) => statusBadge(row.status) },
  timeLag: { title: "Time lag", kind: "number", cell: (row) => element("b", {}, timeLag(row)) },
  lag: { title: "Offset lag", kind: "number", cell: (row) => count(row.lag) },
  trend: { title: "Trend", cell: trend },
  catchUp: { title: "Catch-up", cell: catchUp },
};
