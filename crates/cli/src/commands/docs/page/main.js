// The reader's choices: domains, search words, zoom, and the type that the address names.

/** @type {(id: string) => HTMLElement} */
const byId = (id) => document.getElementById(id);
const [canvas, panel] = ["canvas", "panel"].map(byId);
const [searchBox, neighbours] = /** @type {HTMLInputElement[]} */ (["search", "neighbours"].map(byId));
const narrow = matchMedia("(max-width: 600px)");
const chosenDomains = new Set();
/** @type {Diagram} */
let diagram;
/**
 * Kept while a type is chosen, since it takes a moment to draw.
 * @type {Diagram | null}
 */
let domainsDiagram;
/** @type {Focus | null} */
let stressed;
let zoom = 1;

/** @type {(node: NodeType) => boolean} */
const isShown = (node) => chosenDomains.size === 0 || chosenDomains.has(node.domain);
/** @type {(event: Event, selector: string) => Element} */
const closest = (event, selector) => /** @type {Element} */ (event.target).closest(selector);
const searchWords = () => searchBox.value.toLowerCase().split(/\s+/).filter(Boolean);
/** @type {(name: string) => Focus} */
const around = (name) => ({ hasNode: (it) => it.name === name, hasLink: (it) => it.from === name || it.to === name });

function showDomains() {
  byId("domains").querySelectorAll("button").forEach((button, index) => {
    button.setAttribute("aria-pressed", String(index === 0 ? chosenDomains.size === 0 : chosenDomains.has(index - 1)));
  });
  domainsDiagram = null;
  showPanel();
}

/**
 * In a large ontology, a chosen type gets a diagram of its own.
 * @type {(node: NodeType | undefined) => void}
 */
function showDiagram(node) {
  const isStar = isLarge && Boolean(node);
  const next = isStar
    ? drawStar(node, linksOf(node.name), narrow.matches)
    : (domainsDiagram ??= drawDomains(isShown, neighbours.checked, narrow.matches));
  neighbours.parentElement.hidden = isStar || chosenDomains.size === 0;
  if (next === diagram) return;
  const hadFocus = canvas.contains(document.activeElement);
  diagram = next;
  canvas.replaceChildren(diagram.element);
  byId("note").textContent = diagram.note ?? "";
  zoom = 1;
  resize();
  if (hadFocus) panel.focus({ preventScroll: true });
}

/** Fits the diagram in, unless its text would become too small to read. */
function resize() {
  const fit = Math.min(canvas.offsetWidth / diagram.width, canvas.offsetHeight / diagram.height);
  const scale = Math.max(0.75, Math.min(1.25, fit)) * zoom;
  diagram.element.setAttribute("width", String(Math.floor(diagram.width * scale)));
  diagram.element.setAttribute("height", String(Math.floor(diagram.height * scale)));
}

function showPanel() {
  const words = searchWords();
  /** @type {<T extends Named>(kind: Kind, types: T[]) => T} */
  const named = (kind, types) => types.find((it) => address(kind, it.name) === normalAddress());
  const [node, relationship, query] = [named("node", catalog.nodes), named("edge", catalog.relationships), named("query", catalog.queries)];
  const rollup = named("rollup", catalog.rollups);
  let content;
  stressed = null;
  if (node) {
    [content, stressed] = [nodePage(node, words), around(node.name)];
  } else if (relationship) {
    content = relationshipPage(relationship, words);
    stressed = { hasNode: () => false, hasLink: (it) => it.relationship === relationship };
  } else if (rollup) {
    content = rollupPage(rollup, words);
  } else if (query) {
    content = queryPage(query);
  } else if (words.length > 0) {
    const results = search(words);
    const found = new Set(results.map((it) => it.type));
    content = resultsPage(results, words);
    stressed = { hasNode: (it) => found.has(it), hasLink: (it) => found.has(it.relationship) };
  } else {
    content = overview(isShown);
  }
  const chosen = node ?? relationship ?? rollup ?? query;
  const back = chosen && html("p", {}, html("a", { href: "#" }, words.length > 0 ? "‹ Results" : "‹ All types"));
  document.title = chosen ? `${chosen.name} · Data model` : "Data model";
  panel.replaceChildren(html("div", {}, back, content));
  panel.scrollTop = 0;
  panel.querySelector(".found")?.scrollIntoView({ block: "nearest" });
  showDiagram(node);
  diagram.stress(stressed);
  if (node) canvas.querySelector(".chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Browsers and people differ in which characters they encode. */
function normalAddress() {
  const [, kind, name] = location.hash.match(/^#(\w+)\/(.*)$/) ?? [];
  try {
    return address(kind, decodeURIComponent(name));
  } catch {
    return null;
  }
}

/** @type {(label: Content, choose: () => void) => void} */
function addDomainButton(label, choose) {
  const button = byId("domains").appendChild(html("button", {}, label));
  button.addEventListener("click", () => {
    choose();
    // A type's own diagram would hide the choice.
    if (isLarge && location.hash.startsWith("#node/")) location.hash = "";
    showDomains();
  });
}

if (catalog.domains.length > 1) {
  addDomainButton("All", () => chosenDomains.clear());
  catalog.domains.forEach((_, index) => {
    addDomainButton([dot(index), domainName(index)], () => chosenDomains.delete(index) || chosenDomains.add(index));
  });
}
for (const [id, factor] of Object.entries({ smaller: 0.8, larger: 1.25 })) {
  byId(id).addEventListener("click", () => {
    zoom = Math.max(0.2, Math.min(4, zoom * factor));
    resize();
  });
}
neighbours.addEventListener("change", showDomains);
searchBox.addEventListener("input", () => (location.hash ? (location.hash = "") : showPanel()));
searchBox.addEventListener("keydown", (event) => event.key === "Enter" && panel.querySelector("table")?.querySelector("a")?.click());
canvas.addEventListener("click", (event) => closest(event, "a") || (location.hash = ""));
canvas.addEventListener("mouseover", (event) => {
  const href = closest(event, ".node")?.getAttribute("href");
  const node = href && catalog.nodes.find((it) => address("node", it.name) === href);
  diagram.stress(node ? around(node.name) : stressed);
});
canvas.addEventListener("mouseleave", () => diagram.stress(stressed));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === searchBox) return;
  event.preventDefault();
  searchBox.select();
});
addEventListener("hashchange", showPanel);
addEventListener("resize", resize);
narrow.addEventListener("change", showDomains);
showDomains();
