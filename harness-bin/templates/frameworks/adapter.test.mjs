// A test for each rule. For `node --test`, import `test` from "node:test" instead.
import { fileURLToPath } from "node:url";
import { conformance } from "sessionproof/testing";
import { test } from "vitest";

conformance(test, [process.execPath, fileURLToPath(new URL("adapter.mjs", import.meta.url))]);
