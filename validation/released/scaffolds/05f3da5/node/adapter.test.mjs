// A test for each rule. For vitest, import `test` from "vitest" instead.
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { conformance } from "./sessionproof/testing.mjs";

conformance(test, [process.execPath, fileURLToPath(new URL("adapter.mjs", import.meta.url))]);
