// Shows how many consumers a group needs, as an autoscaler is told.

/** @import { Scaling } from "../api.js" */
import { countWithNoun, duration, rate } from "../format.js";
import { element } from "../virtual-dom.js";
import { card, muted } from "./widgets.js";

/** @param {Scaling} scaling */
function assumptions({ throughput, drain_seconds: drainSeconds, left_out: leftOut }) {
  /** @type {Array<[title: string, text: string | false]>} */
  const entries = [
    ["throughput of one consumer", throughput === null ? "not measured yet" : rate(throughput)],
    ["drain time", duration(drainSeconds)],
    ["left out as stuck", leftOut.stuck_offsets > 0 && countWithNoun(leftOut.stuck_offsets, "offset")],
    ["left out as blocked", leftOut.blocked_offsets > 0 && countWithNoun(leftOut.blocked_offsets, "offset")],
    ["too much for one consumer", leftOut.hot_partitions > 0 && countWithNoun(leftOut.hot_partitions, "partition")],
  ];
  return entries.map(([key, text]) => text !== false && element("span.label", { key }, muted(key), " ", text));
}

/** @param {Scaling | null} scaling */
export function scalingCard(scaling) {
  if (scaling === null) return null;
  const details = element(
    "div.cause",
    {},
    element("p", {}, scaling.explanation),
    element("p.labels", {}, assumptions(scaling)),
  );
  const badge = element("span.badge", { class: "plain" }, countWithNoun(scaling.replicas, "consumer"));
  return card("Recommended size", badge, details);
}
