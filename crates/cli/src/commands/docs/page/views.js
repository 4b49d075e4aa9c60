// Decides what to draw. A small ontology is one labelled diagram, and a large one is shown in parts.

// With more boxes, a labelled diagram does not fit a laptop's screen.
const MANY_TYPES = 16;
const isLarge = catalog.nodes.length > MANY_TYPES;

/** @type {(name: string) => Link[]} */
const linksOf = (name) => allLinks.filter((it) => it.from === name || it.to === name);

/**
 * The diagram of the shown types, and a note on what it leaves out.
 * @type {(isShown: (node: NodeType) => boolean, withNeighbours: boolean, isNarrow: boolean) => Diagram}
 */
function drawDomains(isShown, withNeighbours, isNarrow) {
  /** @type {(link: Link) => NodeType[]} */
  const ends = (link) => [link.from, link.to].map((it) => nodesByName.get(it));
  /** @type {(links: Link[]) => NodeType[]} */
  const nodesOf = (links) => {
    const linked = new Set(links.flatMap(ends));
    return catalog.nodes.filter((it) => isShown(it) || linked.has(it));
  };
  /** @type {(node: NodeType) => boolean} */
  const isNeighbour = (node) => !isShown(node);
  const links = allLinks.filter((it) => (withNeighbours ? ends(it).some(isShown) : ends(it).every(isShown)));
  if (nodesOf(links).length <= MANY_TYPES) return drawDiagram(nodesOf(links), links, isNeighbour);

  /** @type {(link: Link) => boolean} */
  const isPlain = (link) => !catalog.hubs.includes(link.from) && !catalog.hubs.includes(link.to);
  const kept = links.filter((it) => isPlain(it) || ends(it).every(isShown));
  const nodes = nodesOf(kept);
  const isMap = nodes.length > MANY_TYPES;
  const diagram = isMap ? drawMap(nodes, kept, isPlain, isNeighbour, isNarrow) : drawDiagram(nodes, kept, isNeighbour);
  const notes = catalog.hubs
    .filter((hub) => nodes.some((it) => it.name === hub))
    .map((hub) => `${hub} is linked to most types, so ${isMap ? "its" : "some of its"} arrows are left out.`);
  return { ...diagram, note: [...notes, "Choose a type to see its edges."].join(" ") };
}
