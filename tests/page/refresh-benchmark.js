// Compares a refresh through the page's virtual DOM with one that rebuilds the document. To run it:
//   source tests/env && LAGLINE_BINARY=$CARGO_TARGET_DIR/debug/lagline node tests/page/refresh-benchmark.js

import assert from "node:assert/strict";
import { test } from "node:test";

import { useBrowser } from "./browser.js";
import { replay, snapshot } from "./recordings.js";

const WARM_UP_REFRESHES = 10;
const TIMED_REFRESHES = 50;

/** Stands in for virtual-dom.js: creates real nodes, and replaces the document's content with them. */
const PLAIN_DOM = `
  export function element(selector, { key, class: extraClass, ...props } = {}, ...content) {
    const [tag, ...classes] = selector.split(".");
    const isSvg = tag === "svg" || tag === "path";
    const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    const className = [...classes, extraClass].filter(Boolean).join(" ");
    if (className) node.setAttribute("class", className);
    for (const [name, value] of Object.entries(props)) {
      if (name === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
      else if (name.startsWith("on")) node[name] = value;
      else if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
    }
    node.append(...content.flat().filter(Boolean));
    return node;
  }
  export const render = (parent, children) => parent.replaceChildren(...children);
`;

/**
 * Runs inside the page, in place of main.js. It defines `refresh`, which adds 1 to every offset lag, builds the view,
 * updates the document, and waits until the browser has painted it.
 */
async function defineRefresh() {
  const { withHeaderAndFooter } = await import("/page/header-and-footer.js");
  const { currentRoute } = await import("/page/route.js");
  const { groupListView } = await import("/page/views/group-list.js");
  const { groupView } = await import("/page/views/group.js");
  const { render } = await import("/page/virtual-dom.js");

  const responses = new Map();
  const rowsWithLag = [];
  const collectRows = (_, value) => {
    if (typeof value?.lag === "number") rowsWithLag.push(value);
    return value;
  };
  const get = async (path) => {
    if (!responses.has(path)) {
      const response = await fetch(`/api/v1/${path}`);
      responses.set(path, JSON.parse(await response.text(), collectRows));
    }
    return responses.get(path);
  };
  const route = currentRoute();
  const clusterList = await get("clusters");
  const state = { route, clusterList, cluster: clusterList.clusters[0] };
  const view = route.item ? groupView : groupListView;

  window.refresh = async () => {
    for (const row of rowsWithLag) row.lag += 1;
    const { content } = await view.load({ ...state, get });
    render(document.body, withHeaderAndFooter(state, content));
    await new Promise((resolve) => window.requestAnimationFrame(() => setTimeout(resolve)));
  };
}

const refresh = (page) => page.evaluate(() => window.refresh());

/** Measures the CPU time of the page's main thread, which other load on the machine affects less than elapsed time. */
async function meanRefreshCpuMs(page) {
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpuSeconds = async () => {
    const { metrics } = await devTools.send("Performance.getMetrics");
    return metrics.find((metric) => metric.name === "TaskDuration").value;
  };
  for (let run = 0; run < WARM_UP_REFRESHES; run += 1) await refresh(page);
  const before = await cpuSeconds();
  for (let run = 0; run < TIMED_REFRESHES; run += 1) await refresh(page);
  return (1000 * ((await cpuSeconds()) - before)) / TIMED_REFRESHES;
}

/** Reports which parts of the user's state survive a refresh. */
async function survivingState(page) {
  const link = page.locator(".row-link").first();
  const survives = async (setUp, check) => {
    await setUp();
    await refresh(page);
    return page.evaluate(check);
  };
  return {
    focus: await survives(
      () => link.focus(),
      () => document.activeElement.matches(".row-link"),
    ),
    selection: await survives(
      () => link.evaluate((node) => getSelection().selectAllChildren(node)),
      () => getSelection().toString() !== "",
    ),
    scroll: await survives(
      () => page.evaluate(() => window.scrollTo(0, 100)),
      () => window.scrollY === 100,
    ),
    click: await clickSurvives(page, link),
  };
}

/** Refreshes between the press and the release of the mouse button. */
async function clickSurvives(page, link) {
  const urlBefore = page.url();
  await link.hover();
  await page.mouse.down();
  await refresh(page);
  await page.mouse.up();
  return (await page.evaluate(() => window.location.href)) !== urlBefore;
}

const visit = useBrowser();

test("the cost of a refresh, and the state that survives it", async (t) => {
  const clients = Array.from({ length: 2000 }, (_, index) => ({ id: `pod-${index}` }));
  const manyGroups = Array.from({ length: 50 }, (_, index) => ({ name: `group-${index}` }));
  const cases = [
    { route: "groups", cycle: snapshot(manyGroups) },
    { route: "groups/wide", cycle: snapshot([{ name: "wide", clients }], { partitions: 3000 }) },
  ];
  const script = (body) => (route) => route.fulfill({ contentType: "text/javascript", body });
  const results = [];
  for (const { route, cycle } of cases) {
    const { url } = await replay(t, [cycle]);
    for (const method of ["virtual DOM", "replaceChildren"]) {
      const prepare = async (page) => {
        await page.route("**/page/main.js", script(""));
        if (method === "replaceChildren") await page.route("**/page/virtual-dom.js", script(PLAIN_DOM));
      };
      await visit(`${url}#/default/${route}`, { prepare }, async (page) => {
        await page.evaluate(defineRefresh);
        const cpuMs = Number((await meanRefreshCpuMs(page)).toFixed(1));
        const surviving = await survivingState(page);
        results.push({ route, method, cpuMs, ...surviving });
        if (method === "virtual DOM") assert.ok(Object.values(surviving).every(Boolean), JSON.stringify(surviving));
      });
    }
  }
  console.table(results);
});
