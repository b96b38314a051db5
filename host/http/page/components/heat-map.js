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
/** A finger cannot hover for a tooltip, so a phone gets few cells, each with its partitions and its lag. */
const MAX_CELLS_ON_A_PHONE = 20;
const PHONE = matchMedia("(max-width: 600px)");

/**
 * A cell has an id for each of its partitions, so that a link works on a screen with other cells too.
 * @typedef {{ids: string[], title: string, positions: Position[], worst: Position}} Cell
 */

/**
 * @param {SubscriptionDetail} topic
 * @returns {Cell[]}
 */
export function cellsOf({ topic_path, partitions }) {
  const partitionsPerCell = Math.ceil(partitions.length / (PHONE.matches ? MAX_CELLS_ON_A_PHONE : MAX_CELLS));
  const cells = [];
  for (let start = 0; start < partitions.length; start += partitionsPerCell) {
    const positions = partitions.slice(start, start + partitionsPerCell);
    const first = positions[0].partition;
    const last = positions[positions.length - 1].partition;
    const title = first === last ? `${first}` : `${first}–${last}`;
    const ids = positions.map(({ partition }) => `${topic_path}:${partition}`);
    cells.push({ ids, title, positions, worst: positions.toSorted(worstPartitionFirst)[0] });
  }
  return cells;
}

/**
 * @param {Route} route
 * @param {SubscriptionDetail} topic
 * @param {number} fullCellLag The lag that fills a cell completely.
 * @param {Set<string | null> | null} selectedMembers The ids of the members that the URL selects.
 */
export function heatMap(route, topic, fullCellLag, selectedMembers) {
  const cells = cellsOf(topic);
  const hasText = cells.length <= MAX_CELLS_WITH_TEXT;
  const links = cells.map(({ ids, title, positions, worst }, index) => {
    const [id] = ids;
    const { tone, iconName, label } = statusStyle(worst.status);
    const isSelected = ids.includes(route.query.get("cell") ?? "");
    const isFaded = selectedMembers !== null && !positions.some((position) => selectedMembers.has(position.member_id));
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
