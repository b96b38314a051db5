// A topic's health badge and labels, which both the topic list and a topic's own view show.

/** @import { Topic } from "../api.js" */
import { count } from "../format.js";
import { badge } from "./widgets.js";

/** @param {Topic} topic */
export function topicHealth({ offline_partitions: offline, under_min_isr_partitions: underMinIsr }) {
  if (offline > 0) return badge("bad", "warning", `${count(offline)} offline`);
  if (underMinIsr) return badge("warn", "warning", `${count(underMinIsr)} under min ISR`);
  return badge("good", "check", "Online");
}

/** @param {Topic} topic */
export function topicLabels({ labels, internal }) {
  return internal ? { internal: "true", ...labels } : labels;
}
