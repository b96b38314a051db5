// Type-checks the page's code against the OpenAPI document that lagline serves.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { requiredEnv } from "./browser.js";
import { replay, snapshot } from "./recordings.js";

const PAGE_FOLDER = join(import.meta.dirname, "../../host/http/page");
const OPENAPI_TYPESCRIPT = join(requiredEnv("RIG_CACHE"), "page/node_modules/.bin/openapi-typescript");
const TSC = join(requiredEnv("RIG_CACHE"), "bin/tsc");
const TSC_FLAGS = "--noEmit --allowJs --checkJs --strict --target es2024 --module nodenext --lib es2024,dom".split(" ");

function assertSucceeds(folder, program, args) {
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd: folder, encoding: "utf8" });
  assert.ifError(error);
  assert.equal(status, 0, `${program} failed:\n${stdout}${stderr}`);
}

test("the page's code matches the types of the OpenAPI document", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "lagline-page-types-"));
  t.after(() => rmSync(folder, { recursive: true }));
  cpSync(PAGE_FOLDER, folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module" }));

  const { url } = await replay(t, [snapshot([{ name: "any" }])]);
  const response = await fetch(`${url}api/v1/openapi.json`);
  writeFileSync(join(folder, "openapi.json"), await response.text());
  assertSucceeds(folder, OPENAPI_TYPESCRIPT, ["openapi.json", "--output", "openapi.d.ts"]);

  const scripts = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".js"));
  assertSucceeds(folder, TSC, [...TSC_FLAGS, ...scripts]);
});
