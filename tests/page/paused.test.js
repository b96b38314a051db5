// A group with three real consumers, of which the one with CLIENT_ID is paused.

import assert from "node:assert/strict";
import { test } from "node:test";

import { card, column, eventually, shows, useBrowser, variable } from "./browser.js";

const [url, group, client] = ["LAGLINE_URL", "GROUP", "CLIENT_ID"].map(variable);
const visit = useBrowser();

test("the page leads to the paused instance", () =>
  visit(url, {}, async (page) => {
    await shows(page.locator(".row-link").first(), group);
    await shows(column(page, "Status").first(), "Stalled");
    await page.getByRole("link", { name: group, exact: true }).click();

    const instances = card(page, "Instances");
    await shows(column(instances, "Status"), "Stalled", "OK", "OK");
    const first = instances.locator("tbody tr").first();
    assert.ok((await first.locator(".name").allTextContents()).includes(client));
    await shows(first.locator(".pointer"), "Look here");
    await shows(instances.locator(".pointer"), "Look here");
    const [name, host] = await Promise.all(
      [first.locator(".row-link"), column(instances, "Host").first()].map((it) => it.textContent()),
    );
    await shows(page.locator(".view .callout strong"), `${name} on ${host} is stalled`);

    await first.getByRole("link").click();
    await shows(card(page, "Partitions").locator(".footnote"), /^Showing \d+ of/);
    await eventually(async () => {
      const owners = await column(card(page, "Partitions"), "Instance").allTextContents();
      assert.deepEqual(new Set(owners), new Set([`${name} ${host}`]));
    });
  }));
