// The catalog, and the only ways in which its text enters the page: as text nodes and attributes.

/** @type {Catalog} */
const catalog = JSON.parse(document.getElementById("catalog").textContent);
const nodesByName = new Map(catalog.nodes.map((node) => [node.name, node]));
const allLinks = catalog.relationships.flatMap((relationship) =>
  relationship.links.map((link) => ({ ...link, relationship })),
);

/** @type {(content: Content) => (Node | string)[]} */
const flattened = (content) => (Array.isArray(content) ? content.flatMap(flattened) : content ? [content] : []);

/** @type {<T extends Element>(element: T, attributes: Attributes, children: Content[]) => T} */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...flattened(children));
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Content[]) => HTMLElement} */
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
/** @type {(tag: string, attributes?: Attributes, ...children: Content[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(kind: string, name: string) => string} */
const address = (kind, name) => `#${kind}/${encodeURIComponent(name)}`;

// After the hues that are easiest to tell apart, steps of the golden angle serve any number of domains.
/** @type {(domain: number) => string} */
const hue = (domain) => `--hue: ${[220, 135, 28, 280, 182, 345, 58][domain] ?? (domain * 137.5) % 360}`;
/** @type {(domain: number) => string} */
const domainName = (domain) => catalog.domains[domain].name ?? (catalog.domains.length > 1 ? "Other" : "Node types");
