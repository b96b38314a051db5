// Headless Chromium, and ways to wait for what the page shows.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { after, before } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

const PATIENCE_MS = 60_000;
const POLL_MS = 50;

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

export function variable(name) {
  assert.ok(process.env[name], `${name} is not set: use tests/run`);
  return process.env[name];
}

/** tests/setup installs the packages outside the checkout. */
export const installed = createRequire(join(variable("RIG_CACHE"), "page", "package.json"));

/** Tries until `check` no longer throws. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await pause(POLL_MS);
  }
}

/** Waits until the locator's elements have just these texts, each a string or a pattern. */
export function shows(locator, ...expected) {
  return eventually(async () => {
    const texts = await locator.allTextContents();
    const matched = texts.map((text, at) =>
      expected[at] instanceof RegExp && expected[at].test(text) ? expected[at] : text,
    );
    assert.deepEqual(matched, expected);
  });
}

export function card(page, title) {
  return page.getByRole("region", { name: title, exact: true });
}

export function column(within, title) {
  return within.locator(`tbody [data-title="${title}"]`);
}

export function tile(page, title) {
  return page.locator(`.tiles dt:text-is("${title}") + dd`);
}

export async function assertFitsTheWidth(page) {
  const overflow = await page.evaluate(
    () => document.documentElement.scrollWidth - document.documentElement.clientWidth,
  );
  assert.equal(overflow, 0, `${page.url()} overflows sideways`);
}

/**
 * Starts Chromium for this file, and returns a function that runs `walk` in a new profile. That fails on an error in
 * the console, a dialog or a request to another origin. `refusals` allows for the console's notes of failed requests.
 */
export function useBrowser() {
  let browser;
  before(async () => {
    const executablePath = variable("PATH")
      .split(delimiter)
      .map((folder) => join(folder, "chromium"))
      .find(existsSync);
    assert.ok(executablePath, "chromium is not on PATH");
    browser = await installed("playwright-core").chromium.launch({ executablePath, args: ["--disable-gpu"] });
  });
  after(() => browser?.close());

  return async (url, { refusals = false, prepare, ...options }, walk) => {
    const context = await browser.newContext(options);
    const faults = [];
    try {
      context.setDefaultTimeout(PATIENCE_MS);
      context.on("weberror", (fault) => faults.push(fault.error().stack));
      context.on("dialog", (dialog) => {
        faults.push(`a dialog: ${dialog.message()}`);
        return dialog.dismiss();
      });
      context.on("request", (request) => {
        if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`a request for ${request.url()}`);
      });
      context.on("console", (message) => {
        const isExpected = refusals && message.text().startsWith("Failed to load resource");
        if (message.type() === "error" && !isExpected) faults.push(message.text());
      });
      const page = await context.newPage();
      await prepare?.(page);
      await page.goto(url);
      await walk(page);
    } finally {
      await context.close();
      // A fault explains a failed walk better than its timeout does.
      assert.deepEqual(faults, []);
    }
  };
}
