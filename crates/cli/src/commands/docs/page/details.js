// The panel beside the diagram: the overview, search results, or one type.

/** @type {(text: string) => Content} */
const code = (text) => html("code", {}, text);
/**
 * Code that may be long SQL, which is then folded.
 * @type {(text: string) => Content}
 */
function expression(text) {
  if (!text.trim().includes("\n") && [...text].length <= 300) return code(text);
  const start = [...text.replace(/\s+/g, " ")].slice(0, 24).join("");
  return html("details", { class: "expression" }, html("summary", {}, code(`${start}…`)), html("pre", {}, text));
}
/** @type {(...children: Content[]) => Content} */
const soft = (...children) => html("div", { class: "soft" }, children);
/** @type {(text: string) => Content} */
const prose = (text) => text && html("div", { class: "prose" }, text);
/** @type {(domain: number) => Content} */
const dot = (domain) => html("span", { class: "dot", style: hue(domain) });
const OPTIONAL = "A lake that has none of an optional domain's tables is indexed without that domain.";
/** @type {(domain: number) => Content} */
const optionalTag = (domain) => catalog.domains[domain].optional && [" ", html("span", { class: "tag", title: OPTIONAL }, "optional")];
/** @type {(kind: Kind, name: string, shown?: Content) => Content} */
const linkTo = (kind, name, shown = name) => html("a", { href: address(kind, name) }, shown);
/** @type {(left: Content, right: Content, attributes?: Attributes) => Content} */
const row = (left, right, attributes = {}) => html("tr", attributes, html("td", {}, left), html("td", {}, right));
/** @type {(rows: Content[]) => Content} */
const table = (rows) => rows.length > 0 && html("table", {}, rows);
/** @type {(items: Content[]) => Content[]} */
const commas = (items) => items.map((item, index) => [index > 0 && ", ", item]);
/** @type {(number: number, noun: string) => string} */
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
/** @type {(title: Content, content: Content) => [HTMLElement, Content] | null} */
const section = (title, content) => (content ? [html("h3", {}, title), content] : null);

/** @type {(isShown: (node: NodeType) => boolean) => Content} */
function overview(isShown) {
  /** @type {(kind: Kind) => (it: Named) => Content} */
  const entry = (kind) => (it) => row(linkTo(kind, it.name), it.description?.split(/(?<=\.)\s+(?=\p{Lu})/u)[0].replace(/\.$/, ""));
  const domains = catalog.domains.map((domain, index) => {
    const rows = table(catalog.nodes.filter((it) => it.domain === index && isShown(it)).map(entry("node")));
    const title = [dot(index), domainName(index), optionalTag(index)];
    return section(title, rows && [domain.description && html("p", { class: "soft" }, domain.description), rows]);
  });
  /** @type {(link: Link) => boolean} */
  const touches = (link) => isShown(nodesByName.get(link.from)) || isShown(nodesByName.get(link.to));
  const relationships = catalog.relationships.filter((it) => it.links.length === 0 || it.links.some(touches));
  const { nodes, version } = catalog;
  return [
    prose(catalog.description),
    soft(`${count(nodes.length, "node type")}, ${count(catalog.relationships.length, "relationship")}, version ${version}`),
    catalog.domains.some((it) => it.optional) && soft(OPTIONAL),
    domains,
    section("Relationships", table(relationships.map(entry("edge")))),
    section("Rollups", table(catalog.rollups.map(entry("rollup")))),
    section("Named queries", table(catalog.queries.map(entry("query")))),
  ];
}

/** @type {(node: NodeType, words: string[]) => Content} */
function nodePage(node, words) {
  const edges = linksOf(node.name);
  const outgoing = edges.filter((it) => it.from === node.name).map((it) => edgeRow(it, "→ ", it.to));
  const incoming = edges.filter((it) => it.from !== node.name).map((it) => edgeRow(it, "← ", it.from));
  return typePage(node, [dot(node.domain), domainName(node.domain), optionalTag(node.domain)], [
    ["Properties", properties(node, words)],
    ["Edges", table([...outgoing, ...incoming])],
    ["Source", sources(node) || soft("None: something else fills its table.")],
    ["SQL", sql(node)],
  ]);
}

/** @type {(link: Link, arrow: string, far: string) => Content} */
function edgeRow(link, arrow, far) {
  return row([linkTo("edge", link.relationship.name), html("div", {}, arrow, linkTo("node", far))], linkFacts(link));
}

/** @type {(link: Link) => Content} */
function linkFacts({ description, relationship, origins }) {
  return [prose(description ?? relationship?.description), origins.map((it) => soft(expression(it)))];
}

/** @type {(relationship: Relationship, words: string[]) => Content} */
function relationshipPage(relationship, words) {
  const edges = relationship.links.map((it) => row([linkTo("node", it.from), " → ", linkTo("node", it.to)], linkFacts(it)));
  const writers = [...new Set(relationship.links.flatMap((it) => it.mapped_by))].map((it) => linkTo("node", it));
  const elsewhere = writers.length > 0 && html("p", {}, "Foreign keys are in the SQL of ", commas(writers), ".");
  const own = sql(relationship);
  return typePage(relationship, ["Relationship in ", code(relationship.table)], [
    ["Edges", table(edges)],
    ["Properties", properties(relationship, words)],
    ["Source", sources(relationship)],
    ["SQL", own && [own, elsewhere]],
  ]);
}

/** @type {(rollup: Type, words: string[]) => Content} */
const rollupPage = (rollup, words) =>
  typePage(rollup, "Rollup", [["Columns", properties(rollup, words)], ["Source", sources(rollup)]]);

/** @type {(type: Type, kind: Content, parts: [string, Content][]) => Content} */
function typePage(type, kind, parts) {
  const sections = parts.map(([title, content]) => section(title, content)).filter(Boolean);
  const jumps = sections.map(([heading]) => {
    const button = html("button", {}, heading.textContent);
    button.addEventListener("click", () => heading.scrollIntoView());
    return button;
  });
  return [
    soft(kind, " · view ", code(type.view)),
    html("h2", {}, type.name),
    prose(type.description),
    html("nav", { class: "jumps" }, jumps),
    sections,
  ];
}

/** @type {(type: Type, words: string[]) => Content} */
function properties(type, words) {
  const rows = type.properties.map((it) => {
    const isFound = words.length > 0 && holdsAll(propertyText(it), words);
    const labels = commas(it.labels.map(([number, label]) => [`${number}\u00a0`, code(label)]));
    const summary = html("summary", {}, count(labels.length, "value"));
    const values = labels.length > 6 && !isFound ? html("details", {}, summary, labels) : labels;
    return row(
      [code(it.name), soft([it.kind, ...it.notes].join(", "))],
      [prose(it.description), it.origin && soft("from ", expression(it.origin)), soft(values)],
      isFound ? { class: "found" } : {},
    );
  });
  return table(rows);
}

/** @type {(type: Type) => Content} */
function sources(type) {
  /** @type {(fact: [string, string]) => Content} */
  const fact = ([words, value]) => html("li", {}, words, value && [" ", expression(value)]);
  /** @type {(source: Source) => Content} */
  const source = (it) => html("div", { class: "source" }, code(it.table), html("ul", {}, it.facts.map(fact)));
  return type.sources.length > 0 && type.sources.map(source);
}

/** @type {(type: Type) => Content} */
function sql(type) {
  if (type.sql.length === 0) return null;
  const guessed = [...new Set(type.sources.map((it) => it.table))].filter((it) => catalog.assumed.includes(it));
  return [
    type.problems.map((it) => html("p", { class: "problem" }, it)),
    guessed.length > 0 && soft("The lake lacked ", commas(guessed.map(code)), ", so column types and sorting keys are guessed."),
    type.sql.map((it) => html("details", {}, html("summary", {}, it.title), html("pre", {}, it.text))),
  ];
}

/** @type {(query: Query) => Content} */
function queryPage(query) {
  const parameters = query.parameters.map((it) => {
    const terms = it.default === null ? "required" : ["default ", code(it.default)];
    return row([code(it.name), soft(it.kind, ", ", terms)], prose(it.description));
  });
  return [
    soft("Named query"),
    html("h2", {}, query.name),
    prose(query.description),
    section("Parameters", table(parameters)),
    section("SQL", html("pre", {}, query.sql)),
  ];
}

/** @type {(property: Property) => string} */
const propertyText = (it) => [it.name, it.origin, it.description, ...it.labels.map(([, label]) => label)].join(" ");
/** @type {(text: string, words: string[]) => boolean} */
const holdsAll = (text, words) => words.every((word) => text.toLowerCase().includes(word));

/**
 * The types that hold every word, those named so first, each with the texts that matched.
 * @type {(words: string[]) => SearchResult[]}
 */
function search(words) {
  /** @type {[Kind, Searchable[]][]} */
  const kinds = [["node", catalog.nodes], ["edge", catalog.relationships], ["rollup", catalog.rollups], ["query", catalog.queries]];
  const results = kinds.flatMap(([kind, types]) =>
    types.map((type) => {
      const texts = searchable(type);
      const others = words.filter((word) => !holdsAll(type.name, [word]));
      const matches = others.length === 0 ? [] : texts.filter((it) => holdsAll(it, others));
      return { kind, type, matches, rank: others.length > 0 ? Infinity : type.name.length };
    }),
  );
  return results.filter((it) => it.rank < Infinity || it.matches.length > 0).sort((a, b) => a.rank - b.rank || 0);
}

/** @type {(type: Searchable) => string[]} */
function searchable({ description, view, properties = [], parameters = [], sources = [], links = [] }) {
  const texts = [
    description,
    view,
    [...properties, ...parameters].map((it) => [it.name, it.origin, it.description].filter(Boolean).join(" · ")),
    properties.map((it) => it.labels.map(([, label]) => `${it.name} = ${label}`)),
    sources.map((it) => it.table),
    links.map((it) => [it.description, it.origins]),
  ];
  return [...new Set(texts.flat(3).filter(Boolean))];
}

/** @type {(results: SearchResult[], words: string[]) => Content} */
function resultsPage(results, words) {
  const SHOWN = 4;
  /** @type {(result: SearchResult) => Content} */
  const kindOf = ({ kind, type }) =>
    kind === "node" ? [dot(type.domain), domainName(type.domain)] : { edge: "Relationship", rollup: "Rollup", query: "Named query" }[kind];
  const rows = results.map((result) => {
    const { kind, type, matches } = result;
    const texts = matches.length > 0 ? matches.slice(0, SHOWN) : [type.description ?? ""];
    return row(
      [linkTo(kind, type.name, marked(type.name, words)), soft(kindOf(result))],
      [texts.map((it) => html("div", {}, marked(excerpt(it, words), words))), matches.length > SHOWN && soft(`and ${matches.length - SHOWN} more`)],
    );
  });
  return [html("p", { class: "soft", role: "status" }, count(rows.length, "result")), table(rows)];
}

/**
 * A text's first line, and the others that hold a word.
 * @type {(text: string, words: string[]) => string}
 */
function excerpt(text, words) {
  const [first, ...rest] = text.split("\n");
  return [first, ...rest.filter((line) => words.some((word) => holdsAll(line, [word])))].join(" … ");
}

/** @type {(text: string, words: string[]) => Content} */
function marked(text, words) {
  const literal = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return text.split(new RegExp(`(${literal.join("|")})`, "i")).map((it, index) => (index % 2 ? html("mark", {}, it) : it));
}
