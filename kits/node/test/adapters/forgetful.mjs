// Acknowledges every commit and keeps nothing.
import { serve } from "../../src/index.mjs";

await serve({
  name: "forgetful",
  durability: "none",
  connect() {},
  commit() {},
  entries: () => [],
});
