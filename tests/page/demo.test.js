// Tests the page and the API against the running demo.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  PHONE,
  assertFitsTheWidth,
  card,
  column,
  eventually,
  requirePackage,
  requiredEnv,
  shows,
  tile,
  useBrowser,
} from "./browser.js";

const url = new URL(requiredEnv("LAGLINE_URL")).href;
const visit = useBrowser();

const WORST_FIRST = ["reports-gone", "billing-stuck", "search-slow", "checkout-healthy"];
const HEADINGS = {
  groups: "Consumer groups",
  "groups/billing-stuck": /^billing-stuck/,
  topics: "Topics",
  "topics/orders": /^orders/,
  alerts: "Alerts",
  pipeline: "Pipeline",
  timeline: "Timeline",
};

const link = (page, name) => page.getByRole("link", { name, exact: true });
const tab = (page, name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
const focused = (page) => page.locator(":focus");

async function nextChangeOf(locator) {
  const before = await locator.textContent();
  await eventually(async () => assert.notEqual(await locator.textContent(), before));
}

test("every view can be used with the mouse", () =>
  visit(url, {}, async (page) => {
    const names = page.locator(".row-link");
    await shows(column(page, "Status"), "Stopped", "Stalled", "Falling behind", "OK");
    await shows(names, ...WORST_FIRST);
    await shows(column(page, "Cause"), "No consumers", "Stuck member", "Hot partition", "–");
    await shows(column(page, "Trend"), "Growing", "Growing", "Growing", /Steady|Caught up/);
    await shows(column(page, "Catch-up"), "Not catching up", "Not catching up", "Not catching up", /Keeping pace|Done/);
    await shows(page.locator("tbody tr").last().locator(".bad, .warn"));

    await link(page, "Group").click();
    await shows(names, ...WORST_FIRST.toSorted());
    await page.getByRole("link", { name: "Stalled 1" }).click();
    await shows(names, "billing-stuck");
    await page.getByRole("link", { name: "All 4" }).click();
    await page.getByRole("searchbox").fill("payments");
    await shows(names, "billing-stuck", "checkout-healthy");

    await link(page, "billing-stuck").click();
    await shows(page.locator(".finding"), /^Records wait for rdkafka on 127\.0\.0\.1, which has committed on none/);
    await shows(page.locator(".pointer"), "Look here");
    await shows(tile(page, "Time lag"), /^\d+[smh]/);
    await shows(column(card(page, "Instances"), "Status"), "Stalled");
    for (const title of ["Time lag history", "Offset lag history"]) {
      assert.match(await card(page, title).locator(".line").getAttribute("d"), /^M[\d. ]+(L[\d. ]+)+/);
    }
    await shows(page.locator(".cell small"), "P0", "P1", "P2", "P3");
    await page.getByRole("link", { name: /^Partition 2: Stalled/ }).click();
    await shows(column(page, "Partition"), "orders 2");
    await link(page, "Show all").click();
    await shows(column(page, "Partition"), "orders 0", /orders/, /orders/, /orders/);

    await link(card(page, "Partitions"), "orders").click();
    await shows(card(page, "Groups").locator(".row-link"), ...WORST_FIRST);
    await shows(column(page, "Leader"), ...Array(4).fill("Broker 1"));
    await link(page, "reports-gone").click();
    await shows(card(page, "Why it is behind").locator(".badge"), "No consumers");
    await shows(card(page, "Instances").locator("strong"), "No instances");

    await tab(page, "Topics").click();
    await page.getByRole("searchbox", { name: "Search topics" }).fill("gold");
    await shows(names, "orders");
    await shows(column(page, "Size"), "–");

    await tab(page, "Alerts").click();
    const stuck = page.getByRole("row", { name: /KafkaConsumerStuck.*billing-stuck/ });
    await shows(stuck.locator(".badge"), /Firing|Pending/);
    await link(stuck, "billing-stuck").click();
    await shows(page.locator("h1"), /^billing-stuck/);

    await tab(page, "Timeline").click();
    await page.getByRole("searchbox").fill("billing");
    await shows(column(page, "Change").filter({ hasText: "Cause" }), /^Cause: Stuck member/);

    await tab(page, "Pipeline").click();
    await shows(column(page, "Phase"), "offsets", "groups", "refresh", "trends");
    await shows(column(page, "Plugin"), "relabel", "alert", "rollup");
    await shows(column(page, "Time"), ...Array(7).fill(/^[\d.]+( ms|s)$/));
    await shows(column(page, "State"), "OK", "OK", "OK", "Responding");
    await shows(page.getByRole("alert").locator("*"));
  }));

test("every view can be used with the keyboard", () =>
  visit(url, {}, async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await shows(page.locator(".row-link"), ...WORST_FIRST);
    await press("Tab");
    await shows(focused(page), "Skip to the content");
    await press("Enter");
    await shows(focused(page), "Consumer groups");
    await press("j", "j", "j", "k");
    await shows(focused(page), "billing-stuck");

    await press("/");
    await page.keyboard.type("stuck");
    await shows(page.locator(".row-link"), "billing-stuck");
    await press("ArrowDown", "Enter");
    await shows(page.locator("h1:focus"), /^billing-stuck/);
    // How many links come before the heat map depends on what lagline has found out so far.
    await eventually(async () => {
      await press("Tab");
      assert.equal(await page.locator(".cell:focus").count(), 1);
    });
    await press("ArrowRight", "Enter");
    await shows(column(page, "Partition"), "orders 1");
    await shows(focused(page), /^P1/);

    await press("2");
    await shows(focused(page), "Topics");
    await press("j", "j", "Enter");
    await shows(page.locator("h1:focus"), /^orders/);
    for (const [key, heading] of [
      ["3", "Alerts"],
      ["4", "Pipeline"],
      ["5", "Timeline"],
      ["1", "Consumer groups"],
    ]) {
      await press(key);
      await shows(page.locator("h1:focus"), heading);
    }
  }));

test("a link gives someone else the same view, and Back works", () =>
  visit(url, {}, async (page) => {
    await page.getByRole("searchbox").fill("platform");
    await shows(page.locator(".row-link"), "reports-gone", "search-slow");
    await link(page, "Status").click();
    await shows(page.locator(".row-link"), "search-slow", "reports-gone");
    await visit(page.url(), {}, async (other) => {
      await shows(other.locator(".row-link"), "search-slow", "reports-gone");
      assert.equal(await other.getByRole("searchbox").inputValue(), "platform");
    });
    await link(page, "search-slow").click();
    await shows(page.locator("h1"), /^search-slow/);
    assert.equal(await page.title(), "search-slow · lagline");
    await page.goBack();
    await shows(page.locator(".row-link"), "search-slow", "reports-gone");
  }));

test("a wrong link says what is wrong", () =>
  visit(url, { allowFailedRequests: true }, async (page) => {
    const notices = {
      "default/groups/nobody": /^Not found.*nobody/,
      "default/groups?sort=colour": /^This link does not work.*sort/,
      "default/groups/..": /^Not found/,
      "default/constructor": /^There is no such view/,
      "elsewhere/groups": /^There is no such cluster/,
    };
    for (const [route, notice] of Object.entries(notices)) {
      await page.goto(`${url}#/${route}`);
      await shows(page.locator(".empty"), notice);
    }
  }));

test("a refresh keeps the focus, what is typed, the selection and the scroll", () =>
  visit(`${url}#/default/groups/billing-stuck`, { viewport: { width: 1100, height: 500 } }, async (page) => {
    const lag = tile(page, "Offset lag");
    await page.getByRole("searchbox").pressSequentially("127.1");
    await page.keyboard.press("ArrowLeft");
    await shows(card(page, "Instances").locator("strong"), "No instance matches");
    const scroll = await page.evaluate(() => window.scrollY);
    assert.ok(scroll > 0);
    await nextChangeOf(lag);
    await page.keyboard.type("0.0.");
    assert.equal(await page.getByRole("searchbox").inputValue(), "127.0.0.1");
    assert.equal(await page.evaluate(() => window.scrollY), scroll);

    await page.getByRole("searchbox").blur();
    await lag.evaluate(({ firstChild: text }) => getSelection().setBaseAndExtent(text, 0, text, 2));
    await nextChangeOf(lag);
    assert.ok(await lag.evaluate((node) => getSelection().toString() === node.textContent.slice(0, 2)));
  }));

test("a hidden tab sends no requests", () =>
  visit(url, { prepare: (page) => page.clock.install() }, async (page) => {
    // Headless tabs are always visible.
    const setHidden = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
    await shows(page.locator(".freshness"), /^Data/);
    await setHidden(true);
    await shows(page.locator(".freshness"), "Paused");
    await page.evaluate(() => {
      const { fetch } = window;
      window.requests = 0;
      window.fetch = (...request) => {
        window.requests += 1;
        return fetch(...request);
      };
    });
    await page.clock.runFor(60_000);
    assert.equal(await page.evaluate(() => window.requests), 0);
    await setHidden(false);
    await shows(page.locator(".freshness"), /^Data/);
    assert.ok((await page.evaluate(() => window.requests)) > 0);
  }));

test("the theme follows the system until the user switches it", () =>
  visit(url, { colorScheme: "light" }, async (page) => {
    const isDark = async () => {
      await shows(page.locator("h1"), "Consumer groups");
      const { color, backgroundColor } = await page.evaluate(() => ({ ...getComputedStyle(document.body) }));
      const greenOf = (rgb) => Number(rgb.match(/\d+/g)[1]);
      assert.ok(Math.abs(greenOf(color) - greenOf(backgroundColor)) > 180);
      return greenOf(backgroundColor) < greenOf(color);
    };
    assert.equal(await isDark(), false);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.equal(await isDark(), true);
    await page.getByRole("button", { name: "Switch between light and dark" }).click();
    assert.equal(await isDark(), false);
    await page.reload();
    assert.equal(await isDark(), false);
  }));

test("on a phone, every view fits the width", () =>
  visit(url, PHONE, async (page) => {
    await link(page, "search-slow").tap();
    await shows(page.locator("h1"), /^search-slow/);
    for (const [route, heading] of Object.entries(HEADINGS)) {
      await page.goto(`${url}#/default/${route}`);
      await shows(page.locator("h1"), heading);
      await assertFitsTheWidth(page);
      const allFit = (tables) => tables.every((table) => table.scrollWidth <= table.clientWidth);
      assert.ok(await page.locator(".table").evaluateAll(allFit));
    }
  }));

test("the page works behind a path prefix", () => {
  const prefix = `${url}tools/lag/`;
  const proxy = async (route) => {
    const requested = route.request().url();
    if (!requested.startsWith(prefix)) return route.abort();
    const response = await fetch(requested.replace(prefix, url));
    return route.fulfill({
      status: response.status,
      contentType: response.headers.get("content-type"),
      body: await response.text(),
    });
  };
  return visit(prefix, { prepare: (page) => page.route("**", proxy) }, async (page) => {
    await link(page, "billing-stuck").click();
    await shows(page.locator("h1"), /^billing-stuck/);
    assert.equal(page.url(), `${prefix}#/default/groups/billing-stuck`);
  });
});

/** The OpenAPI document allows additional properties, as a client should. This test must fail on undocumented ones. */
function strict(schema) {
  if (Array.isArray(schema)) return schema.map(strict);
  if (schema === null || typeof schema !== "object") return schema;
  const copy = Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, strict(value)]));
  return schema.properties ? { additionalProperties: false, ...copy } : copy;
}

test("responses match the OpenAPI document", async () => {
  const get = (path) => fetch(new URL(path.slice(1), url));
  const { paths, components } = strict(await (await get("/api/v1/openapi.json")).json());
  const Ajv = requirePackage("ajv/dist/2020");
  const ajv = new Ajv({ allErrors: true, allowUnionTypes: true, validateFormats: false, keywords: ["components"] });
  const validators = new Map();
  const validatorOf = (pattern, status) => {
    const { schema } = paths[pattern].get.responses[status].content["application/json"];
    const key = JSON.stringify(schema);
    if (!validators.has(key)) validators.set(key, ajv.compile({ ...schema, components }));
    return validators.get(key);
  };
  const defaults = {
    cluster: "default",
    group: "billing-stuck",
    topic: "orders",
    instance: "127.0.0.1",
    reset: "earliest",
    time: "5m",
  };
  const check = async (pattern, status, { query = "", ...values } = {}) => {
    const path = pattern.replace(/{(\w+)}/g, (_, name) => values[name] ?? defaults[name]) + query;
    const response = await get(path);
    const contentType = response.headers.get("content-type");
    assert.deepEqual([path, response.status, contentType], [path, status, "application/json"]);
    const body = await response.json();
    const validate = validatorOf(pattern, status);
    assert.ok(validate(body), `${path}: ${ajv.errorsText(validate.errors)}`);
    return body;
  };

  await eventually(async () => assert.notDeepEqual((await check("/api/v1/alerts", 200)).alerts, []));
  assert.ok(Object.keys(paths).length > 30);
  for (const pattern of Object.keys(paths)) {
    await check(pattern, 200);
    if (pattern.includes("{cluster}")) await check(pattern, 404, { cluster: "elsewhere" });
    if (pattern.includes("{group}") && !pattern.includes("{reset}")) await check(pattern, 404, { group: "nobody" });
  }
  for (const group of WORST_FIRST) await check("/api/v1/groups/{group}", 200, { group });
  await check("/api/v1/topics/{topic}", 200, { topic: "__consumer_offsets" });
  await check("/api/v1/groups", 400, { query: "?sort=colour" });
  await check("/api/v1/topics", 400, { query: "?limit=-1" });
  await check("/api/v1/drain/{time}/{group}", 400, { time: "soon" });

  const list = await check("/api/v1/groups", 200);
  list.groups[0].undocumented = 1;
  assert.equal(validatorOf("/api/v1/groups", 200)(list), false);
});
