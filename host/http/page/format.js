// Formats numbers, times and names as text. An unknown value is shown as a dash, never as 0.

export const DASH = "–";

const integerFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dateTimeFormat = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "medium",
  hourCycle: "h23",
});

const TIME_UNITS = [
  { suffix: "d", seconds: 86_400 },
  { suffix: "h", seconds: 3600 },
  { suffix: "m", seconds: 60 },
  { suffix: "s", seconds: 1 },
];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** @param {number | null} value */
export function count(value) {
  return value === null ? DASH : integerFormat.format(value);
}

/** @param {number | null} value */
export function compact(value) {
  return value === null ? DASH : compactFormat.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function countWithNoun(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number | null} perSecond */
export function rate(perSecond) {
  return perSecond === null ? DASH : `${compact(perSecond)}/s`;
}

/**
 * Shows a duration in its two largest units, as in `1h 5m`.
 * @param {number | null} seconds
 */
export function duration(seconds) {
  if (seconds === null) return DASH;
  if (seconds > 0 && seconds < 0.05) return "<0.1s";
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))}s`;
  const total = Math.round(seconds);
  const index = TIME_UNITS.findIndex((unit) => total >= unit.seconds);
  const major = TIME_UNITS[index];
  const minor = TIME_UNITS[index + 1];
  const majorText = `${count(Math.floor(total / major.seconds))}${major.suffix}`;
  const minorCount = minor ? Math.floor((total % major.seconds) / minor.seconds) : 0;
  return minorCount > 0 ? `${majorText} ${minorCount}${minor.suffix}` : majorText;
}

/**
 * Shows a duration under one second in milliseconds.
 * @param {number | null} seconds
 */
export function preciseDuration(seconds) {
  return seconds === null || seconds >= 1 ? duration(seconds) : `${Number((seconds * 1000).toPrecision(3))} ms`;
}

/** @param {number | null} size */
export function bytes(size) {
  if (size === null) return DASH;
  let power = 0;
  while (power + 1 < BYTE_UNITS.length && size >= 1024 ** (power + 1)) power += 1;
  return `${Number((size / 1024 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

/** @param {string | number} time */
export function timeOfDay(time) {
  return timeFormat.format(new Date(time));
}

/** @param {string} time */
export function dateAndTime(time) {
  return dateTimeFormat.format(new Date(time));
}

/**
 * Truncates a text, and escapes the characters that are invisible or that change the direction of the text around them.
 * @param {string} text
 * @param {number} [limit]
 */
export function printable(text, limit = 250) {
  if (text === "") return "(empty)";
  const truncated = text.length > limit ? `${text.slice(0, limit).replace(/\p{Surrogate}$/u, "")}…` : text;
  return truncated.replace(/[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
