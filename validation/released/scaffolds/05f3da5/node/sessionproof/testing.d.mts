/** `test` from `node:test` or vitest. */
export type Test = (
  name: string,
  options: { timeout: number },
  body: (context: { skip(reason: string): void }) => Promise<void>,
) => unknown;

/**
 * Registers a test for each rule. The first of them to start runs the whole suite.
 *
 * @param command the adapter's command line, such as `["node", "adapter.mjs"]`
 * @param options more options for `sessionproof run`, such as `["--level", "safety"]`
 * @param subject `{ host: true }` if the adapter serves a host, for `sessionproof host`
 */
export function conformance(
  test: Test,
  command: string[],
  options?: string[],
  subject?: { host?: boolean },
): void;
