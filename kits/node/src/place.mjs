/**
 * The place that a request names, without the fields that it leaves out.
 * @param {Record<string, any>} params @returns {import("./index.mjs").Place}
 */
export function placeOf(params) {
  const given = ["owner", "host", "port", "url"].filter((name) => params[name] !== undefined);
  const optional = Object.fromEntries(given.map((name) => [name, params[name]]));
  const key = params.wrong_key ? { wrongKey: true } : {};
  return { dir: params.dir, namespace: params.namespace, ...optional, ...key };
}
