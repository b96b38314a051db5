// Moves the scroll position and the focus when the user goes to another view, or to another page of a list.

/** @import { Route } from "./route.js" */
import { focusHeading } from "./header-and-footer.js";
import { linkTo } from "./route.js";

/** @type {Node | null} */
let lastClicked = null;

/** The browser would restore the scroll position before the view has loaded, so the page saves and restores it. */
export function takeOverScrolling() {
  history.scrollRestoration = "manual";
  addEventListener("click", ({ target }) => {
    lastClicked = target instanceof Node ? target : null;
    history.replaceState({ scroll: scrollY }, "");
  });
}

/**
 * A pager is below its rows, so the new page's first row may be above the screen.
 * @param {Route} previous
 * @param {Route} route
 */
function showTopOfNewPage(previous, route) {
  for (const pager of document.querySelectorAll(".pager")) {
    const parameter = pager.getAttribute("data-parameter") ?? "";
    const hasTurned = previous.query.get(parameter) !== route.query.get(parameter);
    if (!hasTurned || !pager.contains(lastClicked)) continue;
    const rows = pager.previousElementSibling?.matches(".table") ? pager.previousElementSibling : pager.parentElement;
    if (rows && rows.getBoundingClientRect().top < 0) rows.scrollIntoView();
  }
}

/**
 * @param {Route} previous
 * @param {Route} route
 */
export function resetScrollAndFocus(previous, route) {
  const isOtherView = linkTo(previous, previous.section, previous.item) !== linkTo(route, route.section, route.item);
  const isOtherListPage = !route.item && previous.query.get("offset") !== route.query.get("offset");
  if (isOtherView || isOtherListPage) scrollTo(0, history.state?.scroll ?? 0);
  else showTopOfNewPage(previous, route);
  if (isOtherView && !document.activeElement?.matches("select")) focusHeading();
}
