// Figures and names as text. What is unknown is a dash, never 0.

export const DASH = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

/** @type {Array<[string, number]>} */
const TIME_UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** @param {number | null} value */
export function count(value) {
  return value === null ? DASH : whole.format(value);
}

/** @param {number | null} value */
export function compact(value) {
  return value === null ? DASH : short.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number | null} perSecond */
export function rate(perSecond) {
  return perSecond === null ? DASH : `${compact(perSecond)}/s`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return DASH;
  if (seconds > 0 && seconds < 0.05) return "<0.1s";
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))}s`;
  const total = Math.round(seconds);
  const largest = TIME_UNITS.findIndex(([, size]) => total >= size);
  const [[unit, size], smaller] = TIME_UNITS.slice(largest);
  const rest = smaller ? Math.floor((total % size) / smaller[1]) : 0;
  return `${count(Math.floor(total / size))}${unit}${rest ? ` ${rest}${smaller[0]}` : ""}`;
}

/**
 * For work, which takes milliseconds.
 * @param {number | null} seconds
 */
export function elapsed(seconds) {
  return seconds === null || seconds >= 1 ? duration(seconds) : `${Number((seconds * 1000).toPrecision(3))} ms`;
}

/** @param {number | null} size */
export function bytes(size) {
  if (size === null) return DASH;
  const power = Math.max(
    0,
    BYTE_UNITS.findLastIndex((_, at) => size >= 1024 ** at),
  );
  return `${Number((size / 1024 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

/** @param {string | number} time */
export function timeOfDay(time) {
  return clock.format(new Date(time));
}

/** @param {string} time */
export function dateAndTime(time) {
  return calendar.format(new Date(time));
}

/**
 * Cuts a text short, and shows the characters that would be invisible or would turn their neighbours round.
 * @param {string} text
 * @param {number} [limit]
 */
export function legible(text, limit = 250) {
  if (text === "") return "(empty)";
  const kept = text.length > limit ? `${text.slice(0, limit).replace(/\p{Surrogate}$/u, "")}…` : text;
  return kept.replace(/[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
