// Shows why a group is behind.

/** @import { Cause } from "../api.js" */
/** @import { Route } from "../route.js" */
import { DASH, count, dateAndTime, duration, printable, rate } from "../format.js";
import { linkTo } from "../route.js";
import { element } from "../virtual-dom.js";
import { card, muted, name } from "./widgets.js";

const MAX_TEXT_LENGTH = 2000;

/** @type {Record<Cause["kind"], string>} */
const TITLES = {
  "stuck-partition": "Stuck partition",
  "stuck-member": "Stuck member",
  "slow-member": "Slow member",
  "hot-partition": "Hot partition",
  "traffic-surge": "Traffic surge",
  "slow-group": "Slow group",
  rebalancing: "Rebalancing",
  "open-transaction": "Open transaction",
  "no-consumers": "No consumers",
  broker: "Broker",
  "offset-reset": "Offset reset",
  undetermined: "Undetermined",
};

/** @param {Cause} cause */
export function causeTitle({ kind, ended }) {
  return ended === null ? TITLES[kind] : `${TITLES[kind]} (ended)`;
}

/** @param {Cause | null} cause */
export function causeCell(cause) {
  if (!cause) return muted(DASH);
  return element("span", { title: printable(cause.summary, MAX_TEXT_LENGTH) }, causeTitle(cause));
}

/**
 * @param {string} key The API's name of the figure, such as `stalled_seconds`.
 * @param {number} value
 */
function evidenceItem(key, value) {
  const title = key.replace(/_per_second$|_seconds$/, "").replaceAll("_", " ");
  let text = count(value);
  if (key.endsWith("_per_second")) text = rate(value);
  if (key.endsWith("_seconds")) text = duration(value);
  return element("span.label", { key }, muted(title), " ", text);
}

/**
 * @param {Route} route
 * @param {Cause} cause
 */
export function causeCard(route, cause) {
  const { topic, topic_path: topicPath } = cause.subject;
  const evidence = Object.entries(cause.evidence).map(([key, value]) => evidenceItem(key, value));
  if (topic !== null && topicPath !== null) {
    const href = linkTo(route, "topics", topicPath);
    evidence.unshift(element("a.label", { key: "topic", href }, muted("topic"), " ", name(topic)));
  }
  const commands = cause.commands.map((command) => element("code", {}, printable(command, MAX_TEXT_LENGTH)));
  const details = element(
    "div.cause",
    {},
    element("p.finding", {}, printable(cause.summary, MAX_TEXT_LENGTH)),
    evidence.length > 0 && element("p.labels", {}, evidence),
    element("p", {}, element("b", {}, "Next step: "), printable(cause.next_step, MAX_TEXT_LENGTH)),
    commands,
  );
  const tone = cause.ended === null && cause.kind !== "undetermined" ? "bad" : "plain";
  const badge = element("span.badge", { class: tone }, causeTitle(cause));
  return card("Why it is behind", [badge, muted(`since ${dateAndTime(cause.since)}`)], details);
}
