// Headless Chromium, driven over its DevTools pipe.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { pathToFileURL } from "node:url";

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  // CI runs as root, where the sandbox cannot start.
  "--no-sandbox",
  "--disable-gpu",
  "--disable-background-networking",
  "--disable-component-update",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND",
];

export function launch(profile) {
  const stdio = ["ignore", "ignore", "ignore", "pipe", "pipe"];
  const chromium = spawn("chromium", [...FLAGS, `--user-data-dir=${profile}`], { stdio });
  const messages = new EventEmitter();
  const closed = once(chromium, "close");
  let [unread, lastId] = ["", 0];
  chromium.stdio[4].setEncoding("utf8").on("data", (chunk) => {
    const texts = (unread + chunk).split("\0");
    unread = texts.pop();
    for (const message of texts.map((text) => JSON.parse(text))) {
      messages.emit(String(message.id ?? `${message.sessionId} ${message.method}`), message);
    }
  });

  async function send(method, params, sessionId) {
    chromium.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
    const [{ result, error }] = await once(messages, String(lastId));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  /** Opens a file with its scripts off. `evaluate` still works. */
  async function open(file, { width = 1200, scheme = "light" } = {}) {
    const { targetId } = await send("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
    const tell = (method, params) => send(method, params, sessionId);
    const [requests, complaints] = [[], []];
    messages.on(`${sessionId} Network.requestWillBeSent`, (it) =>
      requests.push(it.params.request.url),
    );
    messages.on(`${sessionId} Log.entryAdded`, (it) => complaints.push(it.params.entry.text));
    for (const domain of ["Page", "Network", "Log"]) await tell(`${domain}.enable`);
    await tell("Emulation.setScriptExecutionDisabled", { value: true });
    await tell("Emulation.setDeviceMetricsOverride", {
      width,
      height: 900,
      deviceScaleFactor: 1,
      mobile: false,
    });
    await tell("Emulation.setEmulatedMedia", {
      features: [{ name: "prefers-color-scheme", value: scheme }],
    });
    const loaded = once(messages, `${sessionId} Page.loadEventFired`);
    await tell("Page.navigate", { url: pathToFileURL(file).href });
    await loaded;

    async function evaluate(code, ...values) {
      const expression = `(${code})(...${JSON.stringify(values)})`;
      const answer = await tell("Runtime.evaluate", { expression, returnByValue: true });
      if (answer.exceptionDetails) throw new Error(answer.result.description);
      return answer.result.value;
    }

    async function screenshot() {
      const height = await evaluate(() => document.documentElement.scrollHeight);
      const clip = { x: 0, y: 0, width, height, scale: 1 };
      const { data } = await tell("Page.captureScreenshot", { clip, captureBeyondViewport: true });
      return Buffer.from(data, "base64");
    }

    const texts = (selector) =>
      evaluate(
        (it) => [...document.querySelectorAll(it)].map((node) => node.textContent),
        selector,
      );
    return { requests, complaints, evaluate, screenshot, texts };
  }

  async function close() {
    await send("Browser.close");
    await closed;
  }
  return { open, close };
}
