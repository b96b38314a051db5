// The statuses of a consumer: how each is shown, and how rows are sorted by them.

/** @import { Position, Status } from "./api.js" */
/** @import { IconName } from "./components/icons.js" */
/** @import { Tone } from "./components/widgets.js" */

/** @typedef {{label: string, tone: Tone, iconName: IconName, meaning: string}} StatusStyle */
/** @typedef {Pick<Position, "status" | "lag" | "lag_seconds">} SortableRow */

/**
 * The worst status is first. Each has a label and an icon, so that colour is never the only signal.
 * @type {Record<Status, StatusStyle>}
 */
const STATUS_STYLES = {
  "losing-data": {
    label: "Losing data",
    tone: "bad",
    iconName: "warning",
    meaning: "Records were deleted before they were consumed.",
  },
  rewound: {
    label: "Rewound",
    tone: "bad",
    iconName: "rewind",
    meaning: "A committed offset moved back, or is past the end offset.",
  },
  stopped: {
    label: "Stopped",
    tone: "bad",
    iconName: "stop",
    meaning: "Records are waiting, and no instance is consuming them.",
  },
  stalled: {
    label: "Stalled",
    tone: "bad",
    iconName: "pause",
    meaning: "Records are waiting, and the committed offset is not advancing.",
  },
  "falling-behind": { label: "Falling behind", tone: "warn", iconName: "up", meaning: "The lag keeps rising." },
  abandoned: {
    label: "Abandoned",
    tone: "plain",
    iconName: "slash",
    meaning: "The group has committed offsets on a topic that is assigned to no instance.",
  },
  unknown: {
    label: "Unknown",
    tone: "plain",
    iconName: "question",
    meaning: "Some offsets could not be read, or lagline cannot tell yet whether records are being consumed.",
  },
  ok: { label: "OK", tone: "good", iconName: "check", meaning: "Nothing is stalled or falling behind." },
};

export const STATUSES_WORST_FIRST = Object.keys(STATUS_STYLES);

/** @param {string} status */
export function statusStyle(status) {
  return STATUS_STYLES[/** @type {Status} */ (status)];
}

/** @type {(one: SortableRow, other: SortableRow) => number} */
const byStatus = (one, other) => STATUSES_WORST_FIRST.indexOf(one.status) - STATUSES_WORST_FIRST.indexOf(other.status);

/** @type {(one: SortableRow, other: SortableRow) => number} */
const byOffsetLag = (one, other) => (other.lag ?? -1) - (one.lag ?? -1);

/**
 * @param {SortableRow} one
 * @param {SortableRow} other
 */
export function worstSubscriptionFirst(one, other) {
  return byStatus(one, other) || (other.lag_seconds ?? -1) - (one.lag_seconds ?? -1);
}

/**
 * Uses the offset lag, because the partitions of a topic have nearly the same time lag and would keep changing places.
 * @param {SortableRow} one
 * @param {SortableRow} other
 */
export function worstPartitionFirst(one, other) {
  return byStatus(one, other) || byOffsetLag(one, other);
}

/**
 * Matches the order of the instances in an unpaged response, where a lag of unknown age counts as the oldest.
 * @param {SortableRow} one
 * @param {SortableRow} other
 */
export function worstInstanceFirst(one, other) {
  /** @param {SortableRow} instance */
  const secondsOf = ({ lag_seconds, lag }) => lag_seconds ?? (lag ? Number.MAX_VALUE : 0);
  return byStatus(one, other) || secondsOf(other) - secondsOf(one) || byOffsetLag(one, other);
}
