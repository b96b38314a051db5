// Handles the keyboard shortcuts. Everything that they reach can also be reached with the Tab key.

/** @typedef {(() => void) | null} Action */

/** @param {string} selector */
function findAll(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

/** @param {number} step */
function moveRowFocus(step) {
  const links = findAll(".row-link");
  const index = links.findIndex((link) => link === document.activeElement);
  links[index < 0 ? 0 : index + step]?.focus();
}

/**
 * @param {HTMLElement} focusedCell
 * @param {string} key
 * @returns {Action}
 */
function heatMapAction(focusedCell, key) {
  const cells = /** @type {HTMLElement[]} */ ([...(focusedCell.parentElement?.children ?? [])]);
  const cellsPerRow = cells.filter((cell) => cell.offsetTop === cells[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -cellsPerRow, ArrowDown: cellsPerRow }[key];
  if (!step) return null;
  return () => cells[cells.indexOf(focusedCell) + step]?.focus();
}

/**
 * @param {HTMLElement} target
 * @param {string} key
 * @param {(action: () => void) => void} afterSearch
 * @returns {Action}
 */
function actionFor(target, key, afterSearch) {
  if (target.matches("select")) return null;
  if (target.matches("input")) {
    const leavesTheSearch = target.matches("[type=search]") && (key === "ArrowDown" || key === "Enter");
    return leavesTheSearch ? () => afterSearch(() => moveRowFocus(1)) : null;
  }
  if (key.startsWith("Arrow") && target.matches(".cell")) return heatMapAction(target, key);
  if (/^[1-5]$/.test(key)) return () => findAll(".tabs a")[Number(key) - 1].click();
  if (key === "j") return () => moveRowFocus(1);
  if (key === "k") return () => moveRowFocus(-1);
  const [searchBox] = findAll("input[type=search]");
  if (key === "/" && searchBox) return () => searchBox.focus();
  return null;
}

/**
 * @param {KeyboardEvent} event
 * @param {(action: () => void) => void} afterSearch Runs an action once the results match what has been typed.
 */
export function handleKeyDown(event, afterSearch) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (!(event.target instanceof HTMLElement)) return;
  const action = actionFor(event.target, event.key, afterSearch);
  if (action) {
    event.preventDefault();
    action();
  }
}
