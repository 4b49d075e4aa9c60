// Drives the page of `ontograph docs` in Chromium. `.ci/browser` runs it, and names both programs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL, URL } from "node:url";

import { chromium } from "playwright-core";

const MARKUP = `</script><script>alert(1)</script><!-- <img src=x onerror="alert(2)"> **bold** &lt;`;
const NAME = `<b>"A'|b"]%`;
const NORTHWIND = fileURLToPath(new URL("../../../../examples/northwind/ontology", import.meta.url));
const LAPTOPS = [{ width: 1440, height: 900 }, { width: 1280, height: 720 }];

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
  docs("northwind.html", "--no-sql", "--ontology", NORTHWIND);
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
const go = (page, address) => page.evaluate((hash) => (globalThis.location.hash = hash), address);
const linksOf = async (page) => (await catalogOf(page)).relationships.flatMap((it) => it.links);
const areasOf = (page, selector) =>
  page.locator(selector).evaluateAll((all) => all.map((it) => ({ ...it.getBoundingClientRect().toJSON(), text: it.textContent })));
const areApart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
const isWithin = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;

/** The whole diagram is in sight, no label lacks room, and no box or text covers another. */
async function assertLegible(page, view) {
  const [canvas] = await areasOf(page, "#canvas");
  const areas = await areasOf(page, ".node, .label > rect, .frame text");
  for (const [index, area] of areas.entries()) {
    assert.ok(area.width > 0 && isWithin(area, canvas), `${view}: "${area.text}" is out of sight`);
    assert.equal(areas.slice(0, index).find((it) => !areApart(it, area)), undefined, `${view}: "${area.text}" is covered`);
  }
}

onPage("a small ontology is one diagram with every label, even when a type is chosen", "northwind.html", async (page) => {
  const { nodes } = await catalogOf(page);
  const links = await linksOf(page);
  assert.equal(await page.locator(".label a:visible").count(), links.length);
  await assertLegible(page, "all");
  await box(page, "Order").click();
  await heading(page, "Order");
  assert.equal(await page.locator(".node").count(), nodes.length);
  await box(page, "Employee").hover();
  assert.equal(await page.locator(".label.lit a:visible").count(), links.filter((it) => [it.from, it.to].includes("Employee")).length);
});

onPage("a large ontology opens as a map that fits, with each type in its domain's frame", "gitlab.html", async (page) => {
  const { nodes, domains } = await catalogOf(page);
  const drawing = await page.locator("#canvas svg > *").evaluateAll((all) => all.map((it) => it.outerHTML));
  await page.reload();
  assert.deepEqual(await page.locator("#canvas svg > *").evaluateAll((all) => all.map((it) => it.outerHTML)), drawing);
  for (const size of LAPTOPS) {
    await page.setViewportSize(size);
    await page.reload();
    await assertLegible(page, `${size.width}`);
    assert.ok((await areasOf(page, ".node text")).every((it) => it.height >= 12));
    assert.equal(new Set((await areasOf(page, "#domains button")).map((it) => it.top)).size, 1);
  }
  const [frames, titles, boxes] = await Promise.all([".frame rect", ".frame text", ".node text"].map((it) => areasOf(page, it)));
  for (const node of nodes) {
    const { name, optional } = domains[node.domain];
    const frame = frames.findIndex((it) => isWithin(boxes.find(({ text }) => text === node.name), it));
    assert.equal(titles[frame].text, optional ? `${name} optional` : name);
  }
  assert.equal(await page.locator("#panel h3 .tag").count(), domains.filter((it) => it.optional).length);
});

onPage("the map shows a hub's arrows only when it is pointed at, and says so", "gitlab.html", async (page) => {
  const shown = () => page.locator(".arrow:visible").count();
  const linked = (await linksOf(page)).filter((it) => [it.from, it.to].includes("Project"));
  assert.match(await page.locator("#note").textContent(), /^Project is linked to most types/);
  const before = await shown();
  await box(page, "Project").hover();
  assert.equal((await shown()) - before, new Set(linked.map((it) => [it.from, it.to].sort().join())).size);
});

onPage("each domain's diagram is legible", "gitlab.html", async (page) => {
  await page.setViewportSize(LAPTOPS[1]);
  for (const { name } of (await catalogOf(page)).domains) {
    const button = page.getByRole("button", { name, exact: true });
    await button.click();
    assert.equal(await page.locator(".label").count(), await page.locator(".arrow").count(), name);
    await assertLegible(page, name);
    await button.click();
  }
});

onPage("a chosen type shows the labels of all its edges, until a domain is chosen", "gitlab.html", async (page) => {
  await page.setViewportSize(LAPTOPS[1]);
  const links = await linksOf(page);
  for (const { name } of (await catalogOf(page)).nodes) {
    await go(page, `node/${name}`);
    await heading(page, name);
    assert.equal(await page.locator(".label.lit a:visible").count(), links.filter((it) => [it.from, it.to].includes(name)).length);
    await assertLegible(page, name);
  }
  await page.getByRole("button", { name: "CI", exact: true }).click();
  await overview(page);
  await box(page, "Stage").waitFor();
});

onPage("on a phone, the map scrolls only downwards", "gitlab.html", async (page) => {
  await page.setViewportSize({ width: 390, height: 844 });
  await page.reload();
  assert.ok((await areasOf(page, ".node, header > *, #tools > *")).every((it) => it.left >= 0 && it.right <= 390));
});

onPage("long SQL is folded, and opens with its lines", "gitlab.html#node/Package", async (page) => {
  const { properties } = (await catalogOf(page)).nodes.find((it) => it.name === "Package");
  const row = page.locator("tr", { has: page.getByText("coordinates", { exact: true }) });
  assert.ok((await row.boundingBox()).height < 200);
  await row.locator("summary").click();
  assert.equal(await row.locator("pre").innerText(), properties.find((it) => it.name === "coordinates").origin);
});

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
  for (const [kind, types] of Object.entries({ node: nodes, edge: relationships, rollup: rollups, query: queries })) {
    await go(page, `${kind}/${types.at(-1).name}`);
    await heading(page, types.at(-1).name);
  }
  await go(page, "node/%");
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

onPage("pointing at a type in a domain's diagram shows the labels of its edges", "gitlab.html", async (page) => {
  const links = await linksOf(page);
  await page.getByRole("button", { name: "CI", exact: true }).click();
  await box(page, "Job").hover();
  assert.equal(await page.locator(".label.lit a:visible").count(), links.filter((it) => [it.from, it.to].includes("Job")).length);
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
