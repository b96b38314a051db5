// Tests the page on recordings of what the demo lacks: odd names, very large clusters and failures.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { PHONE, assertFitsTheWidth, card, column, eventually, shows, tile, useBrowser } from "./browser.js";
import { TOPIC, failure, replay, snapshot } from "./recordings.js";

const MAX_ELEMENTS = 2500;
const PLUGINS = process.env.RIG_PLUGINS ?? join(import.meta.dirname, "../../plugins/dist");

/** Each entry is a name, followed by the text that the page shows if that differs from the name. */
const ODD_NAMES = [
  ["<img src=x onerror=alert(1)>"],
  ["</td><script>alert(1)</script>&amp;"],
  [`"double" 'single' \`back\` onclick="alert(1)`],
  ["a/b/../c\\d?e=f#g%2F%"],
  ["javascript:alert(1)"],
  ["__proto__"],
  ["two\nlines\r\t", "two\\nlines\\u000d\\u0009"],
  ["\u001b[31mred\u0007\u0000", "\\u001b[31mred\\u0007\\u0000"],
  ["turned\u202eround 🐢", "turned\\u202eround 🐢"],
  ["", "(empty)"],
  ["."],
  [".."],
  ["~.."],
  ["x".repeat(30_000), `${"x".repeat(250)}…`],
].map(([name, shown = name]) => ({ name, shown }));

const visit = useBrowser();
const link = (parent, name) => parent.getByRole("link", { name, exact: true });
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const banner = (page) => page.getByRole("alert").locator("strong");

async function assertBounded(page) {
  const elements = await page.locator("*").count();
  assert.ok(elements < MAX_ELEMENTS, `${elements} elements`);
}

async function assertOnlyText(page) {
  assert.equal(await page.locator("main :is(img, script, [onerror], [onclick], a:not([href^='#/']))").count(), 0);
  await assertFitsTheWidth(page);
}

test("odd names stay text, and their links work", async (t) => {
  const groups = ODD_NAMES.map(({ name }) => ({ name, status: "stalled", clients: [{ id: name }] }));
  const relabel = JSON.stringify({ groups: [{ match: "(?s)^(?<copy>.{1,60})$" }] });
  const { url } = await replay(t, [snapshot(groups)], {
    plugins: { relabel, alert: "rules: [{name: Stuck, status: stalled}]" },
  });
  await visit(url, PHONE, async (page) => {
    const assertAllAreListed = async (heading) => {
      await shows(page.locator("h1"), heading);
      const listed = await page.locator(".row-link").allTextContents();
      assert.deepEqual(listed.toSorted(), ODD_NAMES.map(({ shown }) => shown).toSorted());
      await assertOnlyText(page);
    };
    await assertAllAreListed("Consumer groups");
    for (const { name, shown } of ODD_NAMES) {
      await link(page, shown).click();
      await shows(page.locator("h1 .name"), shown);
      await page.reload();
      await shows(page.locator("h1 .name"), shown);
      await shows(card(page, "Instances").locator(".row-link"), shown);
      await shows(page.locator(".callout strong"), `${shown} on 10.0.0.1 is stalled`);
      await shows(page.locator(".facts .label"), ...(name.length > 0 && name.length <= 60 ? [`copy ${shown}`] : []));
      await assertOnlyText(page);
      await page.goBack();
    }
    await page.getByRole("searchbox", { name: "Search groups" }).fill("?e=f#g%2F");
    await shows(page.locator(".row-link"), ODD_NAMES[3].shown);
    await page.reload();
    await shows(page.locator(".row-link"), ODD_NAMES[3].shown);

    await page.goto(`${url}#/default/topics/${TOPIC}`);
    await assertAllAreListed(/^orders/);
    await page.goto(`${url}#/default/alerts`);
    await assertAllAreListed("Alerts");
    await shows(page.locator(".facts .muted"), `${ODD_NAMES.length} firing, 0 pending`);
    await page.setViewportSize({ width: 1280, height: 800 });
    await assertOnlyText(page);
  });
});

test("10,000 groups are searched and paged", async (t) => {
  const name = (index) => `group-${String(index).padStart(4, "0")}`;
  const groups = range(10_000, (index) => ({ name: name(index), seconds: index }));
  const { url } = await replay(t, [snapshot(groups)]);
  await visit(url, {}, async (page) => {
    const names = page.locator(".row-link");
    await shows(names, ...range(50, (index) => name(9999 - index)));
    await assertBounded(page);
    await link(page, "Next").click();
    await shows(names, ...range(50, (index) => name(9949 - index)));
    await shows(page.locator(".pager span"), "51–100 of 10,000");
    await page.getByRole("searchbox").fill("GROUP-123");
    await shows(names, ...range(10, (index) => name(1239 - index)));

    await page.goto(`${url}#/default/topics/${TOPIC}`);
    await shows(card(page, "Groups").locator(".pager span"), "1–20 of 10,000");
    await assertBounded(page);
  });
});

test("one stalled instance stands out among thousands", async (t) => {
  const clients = range(2000, (index) => ({ id: `pod-${index}`, status: index === 1234 ? "stalled" : "ok" }));
  const { url } = await replay(t, [snapshot([{ name: "wide", status: "stalled", clients }], { partitions: 3000 })]);
  await visit(`${url}#/default/groups/wide`, {}, async (page) => {
    await shows(page.locator(".callout strong"), "pod-1234 on 10.0.0.1 is stalled");
    await assertBounded(page);
    await page.getByRole("link", { name: /^Worst of partitions 1224–1247: Stalled/ }).click();
    await shows(card(page, "Partitions").locator(".pager span"), "1–20 of 24");
    await shows(column(page, "Partition").first(), "orders 1234");
    await page.getByRole("searchbox").fill("pod-1999");
    await shows(page.locator(".row-link"), "pod-1999");
  });
});

test("a group and a topic that are too large for one response are shown whole", async (t) => {
  const clients = range(2000, (index) => ({ id: `pod-${index}`, status: index === 1234 ? "stalled" : "ok" }));
  const cycle = snapshot([{ name: "wide", status: "stalled", clients }], { partitions: 12_000 });
  const { url } = await replay(t, [cycle], { flags: ["--web.max-response-memory=1MiB"] });
  for (const path of ["groups/wide", `topics/${TOPIC}`]) {
    assert.equal((await fetch(`${url}api/v1/${path}`)).status, 422);
  }
  await visit(`${url}#/default/groups/wide`, { allowFailedRequests: true }, async (page) => {
    await shows(page.locator(".callout strong"), "pod-1234 on 10.0.0.1 is stalled");
    await shows(card(page, "Instances").locator(".pager span"), "1–10 of 2,000");
    await shows(card(page, "Partitions").locator(".pager span"), "1–20 of 12,000");
    await link(page, "pod-1234").click();
    await shows(column(page, "Partition"), ...range(6, (index) => `orders ${1234 + 2000 * index}`));

    await page.goto(`${url}#/default/topics/${TOPIC}`);
    await shows(card(page, "Groups").locator(".row-link"), "wide");
    await shows(card(page, "Partitions").locator(".pager span"), "1–20 of 12,000");
  });
});

test("alerts are paged, with the firing ones first", async (t) => {
  const groups = range(120, (index) => ({ name: `group-${100 + index}`, status: index < 60 ? "stopped" : "stalled" }));
  const alert = "rules: [{name: Waits, status: stopped, for: 1h}, {name: Fires, status: stalled}]";
  const { url } = await replay(t, [snapshot(groups)], { plugins: { alert } });
  await visit(`${url}#/default/alerts?offset=500`, {}, async (page) => {
    await shows(page.locator(".facts .muted"), "60 firing, 60 pending");
    await shows(column(page, "State"), ...range(50, () => "Firing"));
    await link(page, "Next").click();
    await shows(column(page, "State"), ...range(50, (index) => (index < 10 ? "Firing" : "Pending")));
    await shows(page.locator(".pager span"), "51–100 of 120");
  });
});

test("unknown is a dash, a lower bound is marked, and an outage is a gap", async (t) => {
  const groups = [
    { name: "bounded", time_lag: { seconds: 90, at_least: 90, at_most: "infinite" } },
    { name: "recovering", seconds: 30, consume_rate: 20, catch_up: 125 },
    { name: "steady" },
    { name: "untimed", time_lag: null, consume_rate: null, catch_up: null },
  ];
  const cycles = [0, 10, 20, 30, 40].map((second) => (second === 20 ? failure(second) : snapshot(groups, { second })));
  const { url } = await replay(t, cycles);
  await visit(url, {}, async (page) => {
    await shows(column(page, "Time lag"), "–", "≥ 1m 30s", "30s", "1s");
    await shows(column(page, "Trend"), "–", "Steady", "Recovering", "Steady");
    await shows(column(page, "Catch-up"), "–", "Keeping pace", "in 2m 5s", "Keeping pace");
    await link(page, "bounded").click();
    await shows(tile(page, "Time lag"), "≥ 1m 30s");
    await shows(tile(page, "Retention headroom"), "–");
    assert.match(await card(page, "Time lag history").locator(".line").getAttribute("d"), /^M[^M]+M[^M]+$/);
  });
});

test("stale data gives a banner and no values", async (t) => {
  const cycles = [snapshot([{ name: "old" }]), failure(30), failure(90)];
  const { url } = await replay(t, cycles, { flags: ["--collect.stale-after=60s"] });
  await visit(url, {}, async (page) => {
    await shows(banner(page), "The data is stale");
    await shows(page.locator("table"));
    await link(page, "See the pipeline").click();
    await shows(card(page, "Errors").getByRole("listitem"), /the recorded cycle failed/);
    await shows(banner(page), "The data is stale");
  });
});

test("no values are shown while lagline is unreachable", async (t) => {
  const { url, stop } = await replay(t, [snapshot([{ name: "last" }])]);
  await visit(`${url}#/default/groups?search=la`, { allowFailedRequests: true }, async (page) => {
    await shows(page.locator(".row-link"), "last");
    await page.getByRole("searchbox").focus();
    await page.context().setOffline(true);
    await shows(banner(page), "lagline is not responding");
    await page.context().setOffline(false);
    await shows(page.locator(".row-link"), "last");
    await shows(banner(page));

    await stop();
    await shows(banner(page), "lagline is not responding");
    await shows(page.locator("table"));
    assert.equal(await page.locator("input:focus").inputValue(), "la");
  });
});

test("a failing plugin's error is on the pipeline view", async (t) => {
  const { url } = await replay(t, [snapshot([{ name: "any" }])], {
    plugins: { [join(PLUGINS, "unruly.wasm")]: "give-up" },
  });
  await visit(url, {}, async (page) => {
    await page.getByRole("link", { name: /^Pipeline \d+ failing/ }).click();
    const plugins = card(page, "Plugins");
    await shows(column(plugins, "Plugin"), /^unruly.*the plugin returned an error/);
    await shows(column(plugins, "State"), "Failing");
    await shows(column(plugins, "Failures"), "1");
  });
});

test("reordering rows keeps the focus and the selection", async (t) => {
  const { url } = await replay(t, [snapshot(["a", "b", "c"].map((name) => ({ name })))]);
  await visit(url, {}, async (page) => {
    await link(page, "c").focus();
    await link(page, "c").evaluate((node) => getSelection().selectAllChildren(node));
    await page.evaluate(() => (window.location.hash = "#/default/groups?sort=name&order=desc"));
    await shows(page.locator(".row-link"), "c", "b", "a");
    await shows(page.locator(":focus"), "c");
    assert.equal(await page.evaluate(() => getSelection().toString()), "c");
  });
});

test("the cluster can be selected, and a group on another shard names that shard", async (t) => {
  const { url } = await replay(t, [snapshot([{ name: "here" }])]);
  // A replay has one cluster and no shards, so the second cluster's responses are mocked.
  const clusterList = await (await fetch(`${url}api/v1/clusters`)).json();
  clusterList.clusters.push({
    ...clusterList.clusters[0],
    name: "eu/west",
    path: "eu%2Fwest",
    shard: { index: 0, count: 2 },
  });
  const prepare = async (page) => {
    await page.route("**/api/v1/clusters", (route) => route.fulfill({ json: clusterList }));
    await page.route(/clusters\/eu%2Fwest\//, (route) =>
      route.fulfill({ status: 421, json: { error: "send the request to shard 1", shard: 1 } }),
    );
  };
  await visit(url, { prepare, allowFailedRequests: true }, async (page) => {
    await shows(page.locator(".row-link"), "here");
    await page.getByRole("combobox", { name: "Cluster" }).selectOption({ label: "eu/west" });
    await shows(page.locator(".empty strong"), "This belongs to shard 1");
    await shows(page.locator(".cluster"), "Shard 0 of 2");
    await page.goBack();
    await eventually(async () => assert.equal(await page.getByRole("combobox").inputValue(), "default"));
  });
});
