// Tests what someone who has been paged does on the page: finding the cause, narrowing lists, and coping with a slow lagline.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, assertFitsTheWidth, card, column, eventually, shows, useBrowser } from "./browser.js";
import { TOPIC, failure, replay, snapshot } from "./recordings.js";

const visit = useBrowser();
const link = (parent, name) => parent.getByRole("link", { name, exact: true });
const tab = (page, name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
const banner = (page) => page.getByRole("alert").locator("strong");

function withCause(cycle, kind, subject) {
  const cause = { kind, since_unix_ms: 0, subject: { instances: [], ...subject }, evidence: [["stalled_seconds", 90]] };
  cycle.snapshot.groups[0].cause = cause;
  return cycle;
}

test("a cause is text with its commands, and a transaction is not put down to the waiting pod", async (t) => {
  const groups = [{ name: "<b>it's</b>", status: "stalled", clients: [{ id: "pod-1" }] }];
  const subject = { topic: TOPIC, partition: 0, offset: 7 };
  const poison = { ...subject, instances: [{ name: "pod-1", host: "/10.0.0.1" }] };
  const { url } = await replay(t, [withCause(snapshot(groups), "stuck-partition", poison)]);
  await visit(url, PHONE, async (page) => {
    await shows(column(page, "Cause"), "Stuck partition");
    await link(page, groups[0].name).click();
    await shows(page.locator(".finding"), /^The commit on partition 0 of orders has stood at offset 7 for 1m 30s/);
    await shows(page.locator("code"), /--offset 7 --max-messages 1$/, /--group="<b>it's<\/b>" .* --to-offset 8/);
    await shows(page.locator(".pointer"), "Look here");
    await assertFitsTheWidth(page);
  });

  const blocked = await replay(t, [withCause(snapshot(groups), "open-transaction", subject)]);
  await visit(blocked.url, {}, async (page) => {
    await link(page, groups[0].name).click();
    await shows(page.locator(".finding"), /^An open transaction has blocked partition 0 of orders/);
    await shows(page.locator(".pointer, .callout"));
  });
});

test("the timeline and the chart of the day show what happened in the night", async (t) => {
  const at = (hour, group) => snapshot([{ name: "night", ...group }], { second: hour * 3600 });
  const cycles = [at(0), withCause(at(1, { status: "stopped", lag: 900 }), "no-consumers"), at(2), at(8)];
  const { url } = await replay(t, cycles);
  await visit(`${url}#/default/groups/night`, {}, async (page) => {
    const changes = ["Status: OK", "Caught up", "Status: Stopped", /^Cause: No consumers/];
    await shows(column(card(page, "Timeline"), "Change"), ...changes);
    await link(page, "24 hours").click();
    await shows(card(page, "Offset lag history").locator(".card-head .muted"), /peak 900$/);
    await tab(page, "Timeline").click();
    await shows(column(page, "Group"), "night", "night", "night", "night");
  });
});

test("a team's label narrows its groups and its alerts, which are sorted by severity and can be searched", async (t) => {
  const groups = ["pay-a", "pay-b", "web-a"].map((name) => ({ name, status: name === "pay-b" ? "stalled" : "stopped" }));
  const alert = `rules:
    - {name: Mild, status: stopped, labels: {severity: warning}}
    - {name: Severe, status: stalled, labels: {severity: critical}}`;
  const relabel = JSON.stringify({ groups: [{ match: "^(?<team>[a-z]+)-" }] });
  const { url } = await replay(t, [snapshot(groups)], { plugins: { relabel, alert } });
  await visit(url, {}, async (page) => {
    const names = page.locator(".row-link");
    await link(page, "team pay").first().click();
    await shows(names, "pay-a", "pay-b");
    await tab(page, "Alerts").click();
    await shows(names, "pay-b", "pay-a");
    await page.reload();
    await shows(names, "pay-b", "pay-a");
    await page.getByRole("textbox", { name: "Labels" }).fill("team!=pay");
    await page.keyboard.press("Enter");
    await shows(names, "web-a");
    await page.goto(`${url}#/default/alerts?search=+severe+`);
    await shows(names, "pay-b");
    await link(page, TOPIC).click();
    await shows(page.locator("h1"), /^orders/);
  });
});

test("a search finds member ids, Enter acts on its results, and going back keeps it", async (t) => {
  const groups = ["a", "b", "c"].map((name) => ({ name, clients: [{ id: `client-${name}` }] }));
  const { url } = await replay(t, [snapshot(groups)]);
  await visit(`${url}#/default/groups?sort=name`, {}, async (page) => {
    await page.getByRole("searchbox").fill(" client-c-0 ");
    await page.keyboard.press("Enter");
    await shows(page.locator(":focus"), "c");
    await page.keyboard.press("Enter");
    await link(page, "All groups").click();
    await shows(page.locator(".row-link"), "c");
    assert.match(page.url(), /sort=name&search=/);
  });
});

test("a picked instance stays picked when its pod has restarted", async (t) => {
  const cycleOf = (clients) => snapshot([{ name: "g", clients }], { partitions: 2 });
  const before = await replay(t, [cycleOf([{ id: "pod-a" }, { id: "pod-b" }])]);
  const after = await replay(t, [cycleOf([{ id: "pod-b", host: "/10.0.0.9" }, { id: "pod-a" }])]);
  let fragment;
  await visit(`${before.url}#/default/groups/g`, {}, async (page) => {
    await link(page, "pod-b").click();
    await shows(column(page, "Partition"), "orders 1");
    fragment = new URL(page.url()).hash;
  });
  await visit(after.url + fragment, {}, (page) => shows(column(page, "Partition"), "orders 0"));
});

test("on a phone, 300 partitions are a few cells with their lag, and a new page starts at its top", async (t) => {
  const { url } = await replay(t, [snapshot([{ name: "wide", status: "stopped" }], { partitions: 300 })]);
  await visit(`${url}#/default/groups/wide`, PHONE, async (page) => {
    await eventually(async () => assert.equal(await page.locator(".cell").count(), 20));
    await shows(page.locator(".cell").last(), "P285–2995");
    const partitions = card(page, "Partitions");
    await link(partitions, "Next").tap();
    await shows(partitions.locator(".pager span"), "21–40 of 300");
    const { y } = await partitions.locator("tbody tr").first().boundingBox();
    assert.ok(y > -1 && y < PHONE.viewport.height, `the first row is at ${y}`);
    await assertFitsTheWidth(page);
  });
});

test("a hung lagline shows as loading and then as not responding, however much the user clicks", async (t) => {
  const { url } = await replay(t, [snapshot([{ name: "last" }])]);
  await visit(url, { allowFailedRequests: true }, async (page) => {
    await shows(page.locator(".row-link"), "last");
    await page.route("**/api/v1/**", () => {});
    await shows(page.locator(".freshness"), /^Loading, data [1-9]/);
    let clicks = 0;
    await eventually(async () => {
      await tab(page, ["Topics", "Groups"][clicks++ % 2]).click();
      assert.deepEqual(await banner(page).allTextContents(), ["lagline is not responding"]);
    });
    await shows(page.locator("table"));
  });
});

test("a 401 asks for the password", async (t) => {
  const { url } = await replay(t, [snapshot([{ name: "secret" }])]);
  await visit(url, { allowFailedRequests: true }, async (page) => {
    await shows(page.locator(".row-link"), "secret");
    await page.route("**/api/v1/**", (route) => route.fulfill({ status: 401, body: "" }));
    await shows(banner(page), "lagline needs a password");
    await page.unroute("**/api/v1/**");
    await page.getByRole("button", { name: "Enter the password" }).click();
    await shows(page.locator(".row-link"), "secret");
  });
});

test("the pipeline shows a failing receiver, and no broker as responding while Kafka is down", async (t) => {
  const cycles = [snapshot([{ name: "g", status: "stalled" }]), failure(1)];
  const flags = ["--deliver-alerts", "--alerts.webhook=http://127.0.0.1:1/"];
  const { url } = await replay(t, cycles, { flags, plugins: { alert: "rules: [{name: A, status: stalled}]" } });
  await visit(`${url}#/default/pipeline`, {}, async (page) => {
    const outputs = card(page, "Outputs and reloads");
    await shows(column(outputs, "Output"), "Alerts to webhook");
    await shows(column(outputs, "State"), "Failing");
    await shows(column(card(page, "Brokers"), "State"), "Not responding");
  });
});
