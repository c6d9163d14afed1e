// The HTML report of real runs, as a browser shows it. Set SCREENSHOTS to a folder to keep pictures.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launch } from "./browser.mjs";

const { SESSIONPROOF_BIN, SCREENSHOTS } = process.env;
const MARKUP = '</pre></title></svg><img src=x><script>1</script>"&amp;]]>|`a`';
const AWKWARD = `${MARKUP}\u001b\u0000\ufffe`;
const SHOWN = `${MARKUP}\\u001b\\u0000\\ufffe`;

const scratch = mkdtempSync(join(tmpdir(), "sessionproof-html-"));

function run(name, words) {
  const [html, json] = ["html", "json"].map((extension) => join(scratch, `${name}.${extension}`));
  const options = { env: { ...process.env, TMPDIR: scratch }, encoding: "utf8" };
  const ran = spawnSync(
    SESSIONPROOF_BIN,
    ["run", "--seed=7", "--html", html, "--json", json, ...words],
    options,
  );
  assert.equal(ran.status, 1, ran.stderr);
  return { name, html, report: JSON.parse(readFileSync(json, "utf8")) };
}

const filters = ["log.o", "lifecycle.", "restart.", "tail.", "crash.commit", "power.commit"];
const stores = run("stores", [
  ...filters.map((filter) => `--filter=${filter}`),
  "--require=power",
  "memory",
  "jsonl",
  "broken/commit-not-synced",
]);
const awkward = run("awkward", [
  "--filter=log.order",
  "--filter=log.branches",
  "--require=power",
  "--",
  process.execPath,
  fileURLToPath(new URL("awkward-adapter.mjs", import.meta.url)),
  JSON.stringify(AWKWARD),
]);

const raced = run("raced", ["--rule=concurrency.scheduled-reader", "broken/reader-cuts-a-record"]);

const browser = launch(join(scratch, "profile"));
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true, maxRetries: 5 });
});

test("a race is drawn as a lane for each client, and a held call spans the other's", async () => {
  const page = await browser.open(raced.html);
  const [[writer], [reader]] = await page.evaluate(() =>
    [...document.querySelectorAll(".race .track")].map((track) =>
      [...track.children].map((call) => {
        const { left, right } = call.getBoundingClientRect();
        return { left, right, text: call.textContent };
      }),
    ),
  );
  assert.match(writer.text, /commit/);
  assert.match(reader.text, /entries/);
  assert.ok(writer.left < reader.left && reader.right < writer.right);
});

test("the page shows each verdict, problem, rule and reason for a skip", async () => {
  const page = await browser.open(stores.html);
  const { backends, problems } = stores.report;
  assert.match((await page.texts("h1"))[0], /Does not conform/);
  assert.deepEqual(
    await page.texts(".problem"),
    problems.map((it) => `Problem ${it}`),
  );
  const cards = await page.texts(".store");
  assert.match(cards[1], /No fault found.*claimedpower.*heldrestart.*not measured/s);
  assert.match(
    cards[2],
    /can lose.*kill -9 not shown.*power loss failed.*claimedpower.*heldrestart/s,
  );

  const rows = await page.evaluate(() =>
    [...document.querySelectorAll(".matrix tbody tr")].map((row) => ({
      rule: row.querySelector("code").textContent,
      outcomes: [...row.querySelectorAll(".badge")].map((badge) => badge.classList[1]),
      text: row.textContent,
    })),
  );
  assert.equal(rows.length, backends[0].results.length);
  for (const [column, { results }] of backends.entries()) {
    for (const { rule, outcome, detail } of results) {
      const row = rows.find((it) => it.rule === rule);
      assert.equal(row.outcomes[column], outcome);
      if (outcome === "skip") assert.ok(row.text.includes(detail.replaceAll("`", "")), detail);
    }
  }
});

test("a crash has its history, its diff and a timeline with the losses marked", async () => {
  const page = await browser.open(stores.html);
  const { evidence } = stores.report.backends[2].results.find((it) => it.rule === "power.commit");
  const within = (selector) => page.texts(`[id="power.commit-3"] ${selector}`);
  assert.equal((await within(".history tr")).length, evidence.history.length);
  assert.deepEqual(await within(".diff span"), evidence.diff);
  const title = ({ kind, label }, at) => `${at + 1}. ${kind}: ${label}`;
  const titles = evidence.timeline.map(title);
  const lost = titles.filter((_, at) => evidence.timeline[at].lost);
  assert.notEqual(lost.length, 0);
  assert.deepEqual(await within("svg .mark title"), titles);
  assert.deepEqual(await within("svg .lost title"), lost);

  const lefts = await page.evaluate(() =>
    [...document.querySelectorAll('[id="power.commit-3"] .number')].map(
      (it) => it.getBoundingClientRect().x,
    ),
  );
  assert.ok(
    lefts.every((left, at) => at === 0 || left > lefts[at - 1]),
    "time runs to the right",
  );
});

test("a failure in the matrix leads to its evidence, also when that is folded", async () => {
  const page = await browser.open(stores.html);
  const shown = await page.evaluate(() =>
    [...document.querySelectorAll(".matrix a")].map((link) => {
      const details = document.getElementById(link.hash.slice(1)).closest("details");
      details.open = false;
      link.click();
      return details.open;
    }),
  );
  assert.deepEqual([...new Set(shown)], [true]);
});

test("a store's text stays text", async () => {
  const page = await browser.open(awkward.html);
  assert.deepEqual(await page.texts("img, script"), []);
  assert.deepEqual(await page.texts(".store h2"), [SHOWN]);
  assert.ok((await page.texts(".problem"))[0].includes(SHOWN));
  const [errorMessage, stderr] = ["log.order", "log.order-not-by-time"];
  for (const rule of [errorMessage, stderr]) {
    const explanation = (await page.texts(`[id="${rule}-1"] .explanation`)).join();
    assert.ok(explanation.includes(SHOWN), explanation);
  }
  assert.match((await page.texts(".diff")).join(), /<\/pre>/);
});

for (const { name, html } of [stores, awkward]) {
  for (const [width, scheme] of [
    [1200, "light"],
    [1200, "dark"],
    [360, "light"],
  ]) {
    test(`${name}, ${width} wide and ${scheme}: it fits, and loads nothing`, async () => {
      const page = await browser.open(html, { width, scheme });
      if (SCREENSHOTS)
        writeFileSync(join(SCREENSHOTS, `${name}-${width}-${scheme}.png`), await page.screenshot());
      const { overflow, background } = await page.evaluate(() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        const { scrollWidth, clientWidth } = document.documentElement;
        return {
          overflow: scrollWidth - clientWidth,
          background: getComputedStyle(document.body).backgroundColor,
        };
      });
      assert.equal(overflow, 0);
      assert.equal(Number(background.match(/\d+/)) < 128, scheme === "dark");
      assert.equal(page.requests.filter((url) => !url.startsWith("data:")).length, 1);
      assert.deepEqual(page.complaints, []);
    });
  }
}
