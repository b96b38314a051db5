// A heat map of a group's lag on one topic. A cell is one partition, or the worst of several when there are too many.

/** @import { Position, SubscriptionDetail } from "../api.js" */
/** @import { Route } from "../route.js" */
import { compact, count, printable } from "../format.js";
import { linkWithQuery } from "../route.js";
import { statusStyle, worstPartitionFirst } from "../status.js";
import { element } from "../virtual-dom.js";
import { icon } from "./icons.js";

const MAX_CELLS = 128;
const MAX_CELLS_WITH_TEXT = 32;

/** @typedef {{id: string, title: string, positions: Position[], worst: Position}} Cell */

/**
 * @param {SubscriptionDetail} topic
 * @returns {Cell[]}
 */
export function cellsOf({ topic_path, partitions }) {
  const partitionsPerCell = Math.ceil(partitions.length / MAX_CELLS);
  const cells = [];
  for (let start = 0; start < partitions.length; start += partitionsPerCell) {
    const positions = partitions.slice(start, start + partitionsPerCell);
    const first = positions[0].partition;
    const last = positions[positions.length - 1].partition;
    const title = first === last ? `${first}` : `${first}–${last}`;
    cells.push({ id: `${topic_path}:${first}`, title, positions, worst: positions.toSorted(worstPartitionFirst)[0] });
  }
  return cells;
}

/**
 * @param {Route} route
 * @param {SubscriptionDetail} topic
 * @param {number} fullCellLag The lag that fills a cell completely.
 */
export function heatMap(route, topic, fullCellLag) {
  const cells = cellsOf(topic);
  const hasText = cells.length <= MAX_CELLS_WITH_TEXT;
  const selectedMember = route.query.get("instance");
  const links = cells.map(({ id, title, positions, worst }, index) => {
    const { tone, iconName, label } = statusStyle(worst.status);
    const isSelected = route.query.get("cell") === id;
    const isFaded = selectedMember !== null && positions.every((position) => position.member_id !== selectedMember);
    const subject = positions.length > 1 ? `Worst of partitions ${title}` : `Partition ${title}`;
    const description = `${subject}: ${label}, lag ${count(worst.lag)}`;
    const props = {
      key: id,
      class: [tone, worst.lag === null && "unknown-lag", isFaded && "faded"].filter(Boolean).join(" "),
      href: linkWithQuery(route, { cell: isSelected ? null : id, instance: null, partitions: null }),
      // The Tab key stops only at the first cell. The arrow keys reach the other cells.
      tabindex: index === 0 ? 0 : -1,
      title: description,
      "aria-label": description,
      "aria-current": isSelected && "true",
      style: { "--share": (worst.lag ?? 0) / fullCellLag },
    };
    const text = hasText && [element("small", {}, `P${title}`), element("b", {}, compact(worst.lag))];
    return element("a.cell", props, text, worst.status !== "ok" && icon(iconName));
  });
  const label = `Heat map of ${printable(topic.topic)}`;
  return element("div.heat-map", { class: !hasText && "dense", role: "group", "aria-label": label }, links);
}
