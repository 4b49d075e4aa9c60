// The catalog, and the only ways in which its text enters the page: as text nodes and attributes.

const catalog = JSON.parse(document.getElementById("catalog").textContent);
const nodesByName = new Map(catalog.nodes.map((node) => [node.name, node]));
const allLinks = catalog.relationships.flatMap((relationship) =>
  relationship.links.map((link) => ({ ...link, relationship })),
);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const address = (kind, name) => `#${kind}/${encodeURIComponent(name)}`;

// Steps of the golden angle keep any number of domains apart.
const hue = (domain) => `--hue: ${[215, 150, 32, 290][domain] ?? (domain * 137.5) % 360}`;
const domainName = (domain) => catalog.domains[domain].name ?? (catalog.domains.length > 1 ? "Other" : "Node types");
