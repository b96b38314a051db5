// A topic's partitions as cells. Where there are too many, a cell stands for the worst of several neighbours.

/** @import { Position, SubscriptionDetail } from "./api.js" */
/** @import { Place } from "./place.js" */
import { element } from "./dom.js";
import { STATUSES, worstPartitionFirst } from "./figures.js";
import { compact, count, legible } from "./format.js";
import { icon } from "./parts.js";
import { linkWith } from "./place.js";

const MAX_CELLS = 128;
const MAX_CELLS_WITH_FIGURES = 32;

/** @typedef {{id: string, title: string, positions: Position[], worst: Position}} Cell */

/**
 * @param {SubscriptionDetail} topic
 * @returns {Cell[]}
 */
export function cellsOf({ topic_path, partitions }) {
  const size = Math.max(1, Math.ceil(partitions.length / MAX_CELLS));
  return Array.from({ length: Math.ceil(partitions.length / size) }, (_, at) => {
    const positions = partitions.slice(at * size, (at + 1) * size);
    const [first, last] = [positions[0].partition, positions[positions.length - 1].partition];
    const title = first === last ? `${first}` : `${first}–${last}`;
    return { id: `${topic_path}:${first}`, title, positions, worst: positions.toSorted(worstPartitionFirst)[0] };
  });
}

/**
 * @param {Place} place
 * @param {SubscriptionDetail} topic
 * @param {number} fullLag It fills a cell.
 */
export function heatMap(place, topic, fullLag) {
  const cells = cellsOf(topic);
  const hasFigures = cells.length <= MAX_CELLS_WITH_FIGURES;
  const instance = place.query.get("instance");
  const links = cells.map(({ id, title, positions, worst }, at) => {
    const { tone, shape, word } = STATUSES[worst.status];
    const isChosen = place.query.get("cell") === id;
    const isElsewhere = instance !== null && positions.every((position) => position.member_id !== instance);
    const subject = positions.length > 1 ? `Worst of partitions ${title}` : `Partition ${title}`;
    const description = `${subject}: ${word}, lag ${count(worst.lag)}`;
    const props = {
      key: id,
      class: [tone, worst.lag === null && "void", isElsewhere && "faded"].filter(Boolean).join(" "),
      href: linkWith(place, { cell: isChosen ? null : id, instance: null, partitions: null }),
      // One stop for the Tab key; the arrow keys do the rest.
      tabindex: at === 0 ? 0 : -1,
      title: description,
      "aria-label": description,
      "aria-current": isChosen && "true",
      style: { "--share": (worst.lag ?? 0) / fullLag },
    };
    const figures = hasFigures && [element("small", {}, `P${title}`), element("b", {}, compact(worst.lag))];
    return element("a.cell", props, figures, worst.status !== "ok" && icon(shape));
  });
  const label = `Heat map of ${legible(topic.topic)}`;
  return element("div.heat-map", { class: !hasFigures && "dense", role: "group", "aria-label": label }, links);
}
