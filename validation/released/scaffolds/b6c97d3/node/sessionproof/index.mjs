import { serveAdapter } from "./serve.mjs";

export { StoreError } from "./errors.mjs";

/** @param {import("./index.mjs").Adapter<any, any>} adapter @returns {Promise<never>} */
export const serve = (adapter) => serveAdapter(adapter);
