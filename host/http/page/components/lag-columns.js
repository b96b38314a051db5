// The table columns that groups, subscriptions and instances share: status, lag, trend and catch-up time.

/** @import { Group, Trend } from "../api.js" */
/** @import { IconName } from "./icons.js" */
/** @import { Column } from "./table.js" */
import { DASH, count, duration } from "../format.js";
import { statusStyle } from "../status.js";
import { element } from "../virtual-dom.js";
import { icon } from "./icons.js";
import { badge, muted } from "./widgets.js";

/** @typedef {Pick<Group, "lag_seconds" | "lag_uncertainty_seconds">} TimeLag */
/** @typedef {TimeLag & Pick<Group, "status" | "lag" | "trend" | "catch_up_seconds" | "consumed_per_second">} LagRow */

/** @type {Record<Trend, {label: string, iconName: IconName}>} */
const TREND_STYLES = {
  "caught-up": { label: "Caught up", iconName: "check" },
  recovering: { label: "Recovering", iconName: "down" },
  steady: { label: "Steady", iconName: "level" },
  growing: { label: "Growing", iconName: "up" },
};

/** @param {string} status */
export function statusBadge(status) {
  const { tone, iconName, label } = statusStyle(status);
  return badge(tone, iconName, label);
}

/** @param {TimeLag} row */
export function isLowerBound({ lag_seconds, lag_uncertainty_seconds }) {
  return lag_seconds !== null && lag_uncertainty_seconds === null;
}

/** @param {TimeLag} row */
export function timeLag(row) {
  return `${isLowerBound(row) ? "≥ " : ""}${duration(row.lag_seconds)}`;
}

/** @param {LagRow} row */
function trendTone({ trend, status }) {
  if (trend === "recovering") return "good";
  // The rates of a healthy group fluctuate, so a growing lag is coloured only when the status is not OK.
  if (trend === "growing" && status !== "ok") return statusStyle(status).tone;
  return "plain";
}

/** @param {LagRow} row */
export function trend(row) {
  if (row.trend === null) return muted(DASH);
  const { iconName, label } = TREND_STYLES[row.trend];
  return element("span.trend", { class: trendTone(row) }, icon(iconName), label);
}

/** @param {LagRow} row */
export function catchUp({ status, trend, catch_up_seconds, consumed_per_second }) {
  if (trend === "caught-up") return muted("Done");
  if (trend === "steady" && (catch_up_seconds === 0 || (status === "ok" && consumed_per_second))) {
    return muted("Keeping pace");
  }
  if (catch_up_seconds !== null) return `in ${duration(catch_up_seconds)}`;
  return muted(trend === "growing" || (status !== "ok" && trend !== null) ? "Not catching up" : DASH);
}

/** @type {Record<"status" | "timeLag" | "offsetLag" | "trend" | "catchUp", Column<LagRow>>} */
export const LAG_COLUMNS = {
  status: { title: "Status", cell: (row) => statusBadge(row.status) },
  timeLag: { title: "Time lag", kind: "number", cell: (row) => element("b", {}, timeLag(row)) },
  offsetLag: { title: "Offset lag", kind: "number", cell: (row) => count(row.lag) },
  trend: { title: "Trend", cell: trend },
  catchUp: { title: "Catch-up", cell: catchUp },
};
