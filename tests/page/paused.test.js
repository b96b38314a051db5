// Tests the page on a group with three real consumers. The consumer whose client id is CLIENT_ID is paused.

import assert from "node:assert/strict";
import { test } from "node:test";

import { card, column, eventually, requiredEnv, shows, useBrowser } from "./browser.js";

const url = requiredEnv("LAGLINE_URL");
const group = requiredEnv("GROUP");
const client = requiredEnv("CLIENT_ID");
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
    const name = await first.locator(".row-link").textContent();
    const host = await column(instances, "Host").first().textContent();
    const cause = card(page, "Why it is behind");
    await shows(cause.locator(".badge"), "Stuck member");
    await shows(cause.locator(".finding"), new RegExp(`^Records wait for ${name} on ${host}`));
    const size = card(page, "Recommended size");
    await shows(size.locator(".badge"), "3 consumers");
    await shows(size.locator(".label").last(), /^left out as stuck \d+ offsets$/);

    await first.getByRole("link").click();
    await shows(card(page, "Partitions").locator(".footnote"), /^Showing \d+ of/);
    await eventually(async () => {
      const owners = await column(card(page, "Partitions"), "Instance").allTextContents();
      assert.deepEqual(new Set(owners), new Set([`${name} ${host}`]));
    });
  }));
