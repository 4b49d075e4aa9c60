// Drives the page of `ontograph docs` in Chromium. `.ci/browser` runs it, and names both programs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const MARKUP = `</script><script>alert(1)</script><!-- <img src=x onerror="alert(2)"> **bold** &lt;`;
const NAME = `<b>"A'|b"]%`;

const folder = mkdtempSync(join(tmpdir(), "ontograph-browser-"));
let browser;

before(async () => {
  const files = {
    "schema.yaml": { description: MARKUP },
    "nodes/a.yaml": {
      node_type: NAME,
      destination_table: "things",
      description: MARKUP,
      properties: { id: { type: "int64" }, state: { type: "enum", values: { 1: MARKUP } } },
      etl: { source: "things", edges: { parent: { to: NAME, as: "<i>UNDER</i>" } } },
    },
  };
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, "markup", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, JSON.stringify(content));
  }
  const docs = (...options) => execFileSync(process.env.ONTOGRAPH, ["docs", ...options], { cwd: folder, stdio: "pipe" });
  docs("gitlab.html");
  docs("markup.html", "--no-sql", "--ontology", "markup");
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
});

after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** A test on a fresh page. It also fails on any error, dialog or request for another file. */
function onPage(title, address, drive) {
  test(title, async () => {
    const url = `${pathToFileURL(folder)}/${address}`;
    const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
    const trouble = [];
    page.setDefaultTimeout(10_000);
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && trouble.push(message.text()));
    page.on("request", (request) => url.startsWith(request.url()) || trouble.push(`fetched ${request.url()}`));
    page.on("dialog", (dialog) => trouble.push(`dialog ${dialog.message()}`) && dialog.dismiss());
    try {
      await page.goto(url);
      assert.deepEqual(trouble, []);
      await drive(page);
      assert.deepEqual(trouble, []);
    } finally {
      await page.close();
    }
  });
}

const catalogOf = async (page) => JSON.parse(await page.locator("#catalog").textContent());
const names = async (page, selector) => (await page.locator(`${selector} > text`).allTextContents()).sort();
const box = (page, name) => page.locator(`.node[href="#node/${name}"]`);
const heading = (page, name) => page.getByRole("heading", { level: 2, name, exact: true }).waitFor();
const overview = (page) => page.locator("#panel").getByText(/\d+ node types?, \d+ relationships?/).waitFor();

onPage("the diagram has a box for each type, apart from the others, and arrows", "gitlab.html", async (page) => {
  const { nodes, relationships } = await catalogOf(page);
  assert.deepEqual(await names(page, ".node"), nodes.map((it) => it.name).sort());
  const areas = await page.locator(".node rect").evaluateAll((all) => all.map((it) => it.getBoundingClientRect().toJSON()));
  for (const [index, a] of areas.entries()) {
    assert.ok(a.width > 20 && a.height > 20);
    assert.ok(areas.slice(0, index).every((b) => a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top));
  }
  const links = relationships.flatMap((it) => it.links);
  const lengths = await page.locator(".arrow path").evaluateAll((all) => all.map((it) => it.getTotalLength()));
  assert.equal(lengths.filter((it) => it > 0).length, new Set(links.map((it) => [it.from, it.to].sort().join())).size);
  assert.equal(await page.locator(".label a").count(), links.length);

  const width = async () => (await page.locator("#canvas svg").boundingBox()).width;
  const fitted = await width();
  await page.getByRole("button", { name: "Zoom in" }).click();
  assert.ok((await width()) > fitted);
});

onPage("a click selects a type, and links and the back button lead on", "gitlab.html", async (page) => {
  await box(page, "Job").click();
  await heading(page, "Job");
  assert.ok(page.url().endsWith("#node/Job"));
  assert.deepEqual(await names(page, ".node.chosen"), ["Job"]);
  assert.deepEqual(await page.locator("#panel h3").allTextContents(), ["Properties", "Edges", "Source", "SQL"]);
  await page.getByText("Table and view").click();
  assert.match(await page.locator("#panel details[open] pre").innerText(), /CREATE TABLE/);

  await page.locator("#panel").getByRole("link", { name: "Pipeline", exact: true }).first().click();
  await heading(page, "Pipeline");
  await page.goBack();
  await heading(page, "Job");
  await page.getByRole("link", { name: "All types" }).click();
  await overview(page);
  assert.deepEqual(await names(page, ".node.chosen"), []);
});

onPage("each type has an address", "gitlab.html#edge/MEMBER_OF", async (page) => {
  await heading(page, "MEMBER_OF");
  assert.equal(await page.title(), "MEMBER_OF · Data model");
  assert.ok((await page.locator(".arrow.lit").count()) > 0);
  const { nodes, relationships, rollups, queries } = await catalogOf(page);
  const go = (address) => page.evaluate((hash) => (globalThis.location.hash = hash), address);
  for (const [kind, types] of Object.entries({ node: nodes, edge: relationships, rollup: rollups, query: queries })) {
    await go(`${kind}/${types.at(-1).name}`);
    await heading(page, types.at(-1).name);
  }
  await go("node/%");
  await overview(page);
});

onPage("the buttons filter by domain, and neighbours are dashed", "gitlab.html", async (page) => {
  const { nodes, domains } = await catalogOf(page);
  const own = nodes.filter((it) => domains[it.domain].name === "CI").map((it) => it.name).sort();
  await page.getByRole("button", { name: "CI", exact: true }).click();
  assert.deepEqual(await names(page, ".node:not(.neighbour)"), own);
  const dashes = await box(page, "Project").locator("rect").evaluate((it) => globalThis.getComputedStyle(it).strokeDasharray);
  assert.notEqual(dashes, "none");
  await page.getByLabel("Neighbours").uncheck();
  assert.deepEqual(await names(page, ".node"), own);
  await page.getByRole("button", { name: "All", exact: true }).click();
  assert.equal(await page.locator(".node").count(), nodes.length);
});

onPage("pointing at a type shows the labels of all its edges", "gitlab.html", async (page) => {
  const links = (await catalogOf(page)).relationships.flatMap((it) => it.links);
  await box(page, "Project").hover();
  assert.equal(await page.locator(".label.lit a:visible").count(), links.filter((it) => [it.from, it.to].includes("Project")).length);
});

onPage("the keyboard searches and opens a type", "gitlab.html", async (page) => {
  await page.keyboard.press("/");
  await page.keyboard.type("runner");
  assert.equal(await page.getByRole("searchbox").inputValue(), "runner");
  await page.keyboard.press("Enter");
  await heading(page, "Runner");
  await box(page, "Job").focus();
  await page.keyboard.press("Enter");
  await heading(page, "Job");
});

onPage("the search covers descriptions, labels, views, lake tables and columns", "gitlab.html", async (page) => {
  const isRenamed = (property) => /^\w+$/.test(property.origin ?? "");
  const { nodes } = await catalogOf(page);
  const node = nodes.find(({ properties }) => properties.some(isRenamed) && properties.some((it) => it.labels.length > 0));
  const label = node.properties.flatMap((it) => it.labels).at(-1)[1];
  for (const words of [node.description, label.toUpperCase(), node.view, node.sources[0].table, node.properties.find(isRenamed).origin]) {
    await page.getByRole("searchbox").fill(words);
    assert.ok((await page.locator("#panel td:first-child a").allTextContents()).includes(node.name), words);
    assert.ok((await page.locator("#panel mark").count()) > 0, words);
  }
  await page.getByRole("searchbox").fill("([nothing\\");
  assert.equal(await page.getByRole("status").textContent(), "0 results");
});

onPage("an author's markup is shown as text", "markup.html", async (page) => {
  const showsAsText = async (times) => {
    assert.equal((await page.locator("#panel").innerText()).split(MARKUP).length - 1, times);
    assert.equal(await page.locator("img, b, i, strong, main script").count(), 0);
  };
  await showsAsText(2);
  assert.deepEqual([await names(page, ".node"), await names(page, ".label a")], [[NAME], ["<i>UNDER</i>"]]);
  await page.locator(".node").click();
  await heading(page, NAME);
  await showsAsText(2);
  await page.getByRole("searchbox").fill("<img");
  await page.getByRole("status").waitFor();
  await showsAsText(2);
});
