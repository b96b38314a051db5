// Draws the page's icons as inline SVG.

import { element } from "../virtual-dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";
const ICON_PATHS = {
  check: "M3 8.5l3.25 3.25L13 4.75",
  question: "M5.5 5.5a2.5 2.5 0 1 1 3.7 2.2C8.4 8.15 8 8.6 8 9.5M8 12.75v.01",
  slash: `${RING}M3.75 12.25l8.5-8.5`,
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M4 4h8v8H4z",
  rewind: "M7.5 4l-4 4 4 4M12.5 4l-4 4 4 4",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  up: "M3.5 12.5l9-9M6 3.5h6.5V10",
  down: "M3.5 3.5l9 9M6 12.5h6.5V6",
  level: "M2.5 8h11M10 4.5L13.5 8 10 11.5",
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3.25 3.25",
  moon: "M13.5 9.5A5.75 5.75 0 0 1 6.5 2.5a5.75 5.75 0 1 0 7 7",
};

/** @typedef {keyof typeof ICON_PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return element("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, element("path", { d: ICON_PATHS[name] }));
}
