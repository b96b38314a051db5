// Starts headless Chromium, and waits for what the page shows.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { after, before } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

const TIMEOUT_MS = 60_000;
const POLL_MS = 50;

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

export function requiredEnv(name) {
  assert.ok(process.env[name], `${name} is not set: use tests/run`);
  return process.env[name];
}

/** tests/setup installs the packages outside the checkout. */
export const requirePackage = createRequire(join(requiredEnv("RIG_CACHE"), "page", "package.json"));

/** Calls `check` until it stops throwing, or until the timeout. */
export async function eventually(check) {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await pause(POLL_MS);
  }
}

/** Waits until the locator's elements have exactly these texts. Each is a string or a regular expression. */
export function shows(locator, ...expected) {
  return eventually(async () => {
    const texts = await locator.allTextContents();
    const matched = texts.map((text, index) =>
      expected[index] instanceof RegExp && expected[index].test(text) ? expected[index] : text,
    );
    assert.deepEqual(matched, expected);
  });
}

export function card(page, title) {
  return page.getByRole("region", { name: title, exact: true });
}

export function column(parent, title) {
  return parent.locator(`tbody [data-title="${title}"]`);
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
 * Starts Chromium for the calling test file, and returns a function that opens a URL in a new profile and runs `steps`.
 * That function fails on an error in the console, a dialog, or a request to another origin. With `allowFailedRequests`,
 * the console may report failed requests.
 */
export function useBrowser() {
  let browser;
  before(async () => {
    const executablePath = requiredEnv("PATH")
      .split(delimiter)
      .map((folder) => join(folder, "chromium"))
      .find(existsSync);
    assert.ok(executablePath, "chromium is not on PATH");
    browser = await requirePackage("playwright-core").chromium.launch({ executablePath, args: ["--disable-gpu"] });
  });
  after(() => browser?.close());

  return async (url, { allowFailedRequests = false, prepare, ...options }, steps) => {
    const context = await browser.newContext(options);
    const errors = [];
    try {
      context.setDefaultTimeout(TIMEOUT_MS);
      context.on("weberror", (event) => errors.push(event.error().stack));
      context.on("dialog", (dialog) => {
        errors.push(`a dialog: ${dialog.message()}`);
        return dialog.dismiss();
      });
      context.on("request", (request) => {
        if (new URL(request.url()).origin !== new URL(url).origin) errors.push(`a request for ${request.url()}`);
      });
      context.on("console", (message) => {
        const isExpected = allowFailedRequests && message.text().startsWith("Failed to load resource");
        if (message.type() === "error" && !isExpected) errors.push(message.text());
      });
      const page = await context.newPage();
      await prepare?.(page);
      await page.goto(url);
      await steps(page);
    } finally {
      await context.close();
      // An error in the browser explains a failed test better than the test's timeout does.
      assert.deepEqual(errors, []);
    }
  };
}
