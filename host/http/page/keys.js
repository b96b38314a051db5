// Keyboard shortcuts. All that they reach can be reached with Tab too.

/** @param {string} selector */
function all(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

/** @param {number} step */
function moveThroughRows(step) {
  const links = all(".row-link");
  const at = links.findIndex((link) => link === document.activeElement);
  links[at < 0 ? 0 : at + step]?.focus();
}

/**
 * @param {HTMLElement} cell
 * @param {string} key
 * @returns {(() => void) | undefined}
 */
function inHeatMap(cell, key) {
  const cells = /** @type {HTMLElement[]} */ ([...(cell.parentElement?.children ?? [])]);
  const width = cells.filter((each) => each.offsetTop === cells[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[key];
  return step ? () => cells[cells.indexOf(cell) + step]?.focus() : undefined;
}

/**
 * @param {HTMLElement} target
 * @param {string} key
 * @returns {(() => void) | undefined}
 */
function actionFor(target, key) {
  if (target.matches("select")) return undefined;
  if (target.matches("input")) return key === "ArrowDown" || key === "Enter" ? () => moveThroughRows(1) : undefined;
  if (key.startsWith("Arrow") && target.matches(".cell")) return inHeatMap(target, key);
  if (/^[1-4]$/.test(key)) return () => all(".tabs a")[Number(key) - 1].click();
  const [search] = all("input[type=search]");
  return { "/": search && (() => search.focus()), j: () => moveThroughRows(1), k: () => moveThroughRows(-1) }[key];
}

/** @param {KeyboardEvent} event */
export function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !(event.target instanceof HTMLElement))
    return;
  const action = actionFor(event.target, event.key);
  if (action) {
    event.preventDefault();
    action();
  }
}
