// Draws node types as boxes, with one arrow for all the relationships between two types.

const LINE_HEIGHT = 13;
// With more arrows, it takes too long to keep each label off the other arrows.
const MANY_ARROWS = 80;

/**
 * Returns the SVG element, its natural size, and a function that stresses a part of it.
 * @type {(nodes: NodeType[], links: Link[], isNeighbour: (node: NodeType) => boolean) => Diagram}
 */
function drawDiagram(nodes, links, isNeighbour) {
  const boxes = nodes.map((node) => boxOf(node));
  const arrows = arrowsBetween(boxes, links);
  const route = () => {
    for (const arrow of arrows) arrow.points = arrow.from === arrow.to ? [] : trace([arrow.from, arrow.to], arrow.from, arrow.to);
    for (const arrow of arrows) if (arrow.from === arrow.to) arrow.points = loop(arrow.from, arrows);
    return placeLabels(arrows, boxes);
  };
  const pairs = arrows.filter((it) => it.from !== it.to);
  arrange(boxes, pairs.map((it) => [it.from, it.to, it.size]), arrows.length > MANY_ARROWS ? () => 0 : route);
  route();
  return assemble(boxes, arrows, isNeighbour);
}

/** @type {(node: NodeType, height?: number) => Shape} */
const boxOf = (node, height = 34) => shape(0, 0, textWidth(clipped(node.name), 14) + height - 8, height, node);

/**
 * Draws what has been placed.
 * @type {(boxes: Shape[], arrows: Arrow[], isNeighbour: (node: NodeType) => boolean, frames?: Frame[]) => Diagram}
 */
function assemble(boxes, arrows, isNeighbour, frames = []) {
  const drawn = new Map(boxes.map((box) => [box, drawBox(box, isNeighbour(box.owner))]));
  for (const arrow of arrows) arrow.elements = [drawArrow(arrow), ...(arrow.label ? [drawLabel(arrow)] : [])];
  const labels = arrows.filter((it) => it.label).map((it) => it.label.spot);
  const [left, top, width, height] = frames.length > 0 ? bounds(frames.map((it) => it.area), 14) : bounds([...boxes, ...labels], 30);
  const framing = frames.map(drawFrame);
  const element = svg(
    "svg",
    { viewBox: `${left} ${top} ${width} ${height}`, "aria-label": "Diagram of the types" },
    [0, 1].map((layer) => [framing.map((it) => it[layer]), arrows.map((it) => it.elements[layer])]),
    [...drawn.values()],
  );
  return { element, width, height, stress: (focus) => stress(drawn, arrows, focus) };
}

/**
 * Without a `focus`, nothing stands out.
 * @type {(drawn: Map<Shape, SVGElement>, arrows: Arrow[], focus: Focus) => void}
 */
function stress(drawn, arrows, focus) {
  const ends = new Set();
  for (const arrow of arrows) {
    const isLit = Boolean(focus) && arrow.links.some(focus.hasLink);
    if (isLit) ends.add(arrow.from).add(arrow.to);
    for (const { classList } of arrow.elements) {
      classList.toggle("lit", isLit);
      classList.toggle("dim", Boolean(focus) && !isLit);
    }
  }
  for (const [box, { classList }] of drawn) {
    const isChosen = Boolean(focus) && focus.hasNode(box.owner);
    classList.toggle("chosen", isChosen);
    classList.toggle("dim", Boolean(focus) && !isChosen && !ends.has(box));
  }
}

/** @type {(boxes: Shape[], links: Link[]) => Arrow[]} */
function arrowsBetween(boxes, links) {
  const positions = new Map(boxes.map((box, index) => [box.owner.name, index]));
  /** @type {Map<string, Arrow>} */
  const arrows = new Map();
  for (const link of links) {
    const [from, to] = [positions.get(link.from), positions.get(link.to)];
    const key = `${Math.min(from, to)} ${Math.max(from, to)}`;
    if (!arrows.has(key)) arrows.set(key, { from: boxes[from], to: boxes[to], links: [], isMutual: false });
    const arrow = arrows.get(key);
    arrow.links.push(link);
    arrow.isMutual ||= arrow.from !== boxes[from];
  }
  for (const arrow of arrows.values()) {
    arrow.links.sort((a, b) => Number(isBackward(a, arrow)) - Number(isBackward(b, arrow)));
    const widths = arrow.links.map((link) => textWidth(caption(link, arrow), 11));
    arrow.size = { width: Math.max(...widths) + 4, height: widths.length * LINE_HEIGHT };
  }
  return [...arrows.values()];
}

/** @type {(link: Link, arrow: Arrow) => boolean} */
const isBackward = (link, arrow) => link.from !== arrow.from.owner.name;
/** @type {(arrow: Arrow) => number} */
const labelArea = ({ size }) => size.width * size.height;

/**
 * On an arrow with two heads, each relationship says which way it goes.
 * @type {(link: Link, arrow: Arrow) => string}
 */
function caption(link, arrow) {
  const name = clipped(link.relationship.name);
  if (!arrow.isMutual) return name;
  const [from, to] = isBackward(link, arrow) ? [arrow.to, arrow.from] : [arrow.from, arrow.to];
  const [across, down] = [to.x - from.x, to.y - from.y];
  return `${arrow.isLevel || Math.abs(across) > Math.abs(down) ? "◄►"[Number(across > 0)] : "▲▼"[Number(down > 0)]} ${name}`;
}

/**
 * An arrow from a box to itself: above it or below it, wherever the fewest arrows are in the way.
 * @type {(box: Shape, arrows: Arrow[], size?: number) => Shape[]}
 */
function loop(box, arrows, size = 1) {
  const own = arrows.filter((it) => it.from === box || it.to === box);
  const places = [0, -1, 1].flatMap((across) =>
    [-1, 1].map((down) => {
      const x = box.x + across * (box.width / 2 - 20);
      const room = shape(x, box.y + down * 32, 44, 34);
      return { x, y: box.y + down * (box.height / 2 + 41 * size), cost: own.filter((it) => runsThrough(it, room)).length };
    }),
  );
  const { x, y } = cheapest(places);
  const foot = { x, y: box.y + Math.sign(y - box.y) * (box.height / 2 - 17 * size) };
  return trace([foot, { x: x - 46 * size, y }, { x: x + 46 * size, y }, foot], box, box);
}

/** @type {<T extends { cost: number }>(choices: T[]) => T} */
const cheapest = (choices) => choices.reduce((best, it) => (it.cost < best.cost ? it : best));

/** @type {(arrow: Pick<Arrow, "points">, area: Shape) => boolean} */
function runsThrough({ points }, area) {
  for (let index = 0; index < points.length; index += 4) if (overlaps(points[index], area)) return true;
  return false;
}

/**
 * The points of a Bézier curve of up to four controls that lie outside both boxes.
 * @type {(controls: Point[], from: Shape, to: Shape) => Shape[]}
 */
function trace(controls, from, to) {
  const steps = Math.ceil((distance(from, to) + 150) / 2);
  const points = Array.from({ length: steps }, (_, step) => {
    const t = step / steps;
    const degree = controls.length - 1;
    /** @type {(index: number) => number} */
    const weight = (index) => (index % degree === 0 ? 1 : degree) * t ** index * (1 - t) ** (degree - index);
    /** @type {(axis: keyof Point) => number} */
    const along = (axis) => controls.reduce((sum, control, index) => sum + weight(index) * control[axis], 0);
    return shape(along("x"), along("y"));
  });
  return points.filter((point) => !overlaps(point, from) && !overlaps(point, to));
}

/**
 * Each label takes the spot on its arrow that hides least, and one with no room shows only when it is
 * stressed. Returns how much is hidden in all.
 * @type {(arrows: Arrow[], boxes: Shape[]) => number}
 */
function placeLabels(arrows, boxes) {
  const taken = [...boxes];
  for (const arrow of [...arrows].sort((a, b) => labelArea(b) - labelArea(a))) {
    const middle = arrow.points[arrow.points.length >> 1];
    const reach = shape(middle.x, middle.y, 4 * arrow.size.width, 8 * arrow.size.height);
    reach.width += Math.abs(arrow.from.x - arrow.to.x);
    reach.height += Math.abs(arrow.from.y - arrow.to.y);
    const near = arrows.length > MANY_ARROWS ? [] : arrows.filter((it) => it !== arrow && runsThrough(it, reach));
    const heads = [arrow, ...near].flatMap((it) => [it.points.at(-3), ...(it.isMutual ? [it.points[2]] : [])]);
    /** @type {(choice: Spot) => Spot} */
    const rate = ({ spot, cost }) => {
      const isCrowded = taken.some((it) => overlaps(it, spot));
      const lines = near.filter((it) => runsThrough(it, spot)).length;
      const hidesHead = heads.some((it) => overlaps(it, spot));
      return { spot, isCrowded, cost: cost + 1.5 * lines + (hidesHead ? 4 : 0) + (isCrowded ? 30 : 0) };
    };
    arrow.label = cheapest(spots(arrow).map(rate));
    if (!arrow.label.isCrowded) taken.push(arrow.label.spot);
  }
  return arrows.reduce((sum, it) => sum + it.label.cost, 0);
}

/** @type {(arrow: Arrow) => Spot[]} */
function spots({ from, to, points, size }) {
  /** @type {(share: number) => Shape} */
  const at = (share) => points[Math.floor(points.length * share)];
  /** @type {(x: number, y: number, cost: number) => Spot} */
  const choice = (x, y, cost) => ({ spot: shape(x, y, size.width, size.height), cost });
  if (from === to) {
    const { x, y } = at(0.5);
    const away = Math.sign(y - from.y) * (size.height / 2 + 3);
    const beside = [-1, 1].map((it) => choice(x + it * (size.width / 2 + 18), y, 0.5));
    return [choice(x, y + away, 0), ...beside];
  }
  return Array.from({ length: 17 }, (_, step) => 0.1 + step * 0.05).flatMap((share) =>
    [0, -1, 1].map((shift) => {
      const { x, y } = at(share);
      const cost = Math.abs(share - 0.5) + Math.abs(shift) * 0.6;
      return choice(x + shift * (size.width / 2 - 8), y, cost);
    }),
  );
}

/** @type {(box: Shape, isNeighbour: boolean) => SVGElement} */
function drawBox(box, isNeighbour) {
  const { name, description } = box.owner;
  const attributes = { href: address("node", name), class: isNeighbour ? "node neighbour" : "node" };
  const text = svg("text", { x: box.x, y: box.y }, clipped(name));
  return svg("a", { ...attributes, style: hue(box.owner.domain) }, svg("title", {}, description ?? name), rectangle(box, 7), text);
}

/** @type {(arrow: Arrow) => SVGElement} */
function drawArrow({ from, to, points, isMutual, isQuiet, label }) {
  const line = points.slice(isMutual ? 2 : 0, -2).map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`);
  const heads = [drawHead(points.at(-4), points.at(-1)), isMutual && drawHead(points[3], points[0])];
  const isFaint = !label && from.owner.domain !== to.owner.domain;
  return svg("g", { class: isQuiet ? "arrow quiet" : isFaint ? "arrow faint" : "arrow" }, svg("path", { d: `M${line.join("L")}` }), heads);
}

/** @type {(base: Point, tip: Point) => SVGElement} */
function drawHead(base, tip) {
  const angle = (Math.atan2(tip.y - base.y, tip.x - base.x) * 180) / Math.PI;
  return svg("polygon", { points: "1,0 -9,-4 -9,4", transform: `translate(${tip.x} ${tip.y}) rotate(${angle})` });
}

/** @type {(arrow: Arrow) => SVGElement} */
function drawLabel(arrow) {
  const { spot, isCrowded } = arrow.label;
  const lines = arrow.links.map((link, index) => {
    const y = spot.y + (index - (arrow.links.length - 1) / 2) * LINE_HEIGHT;
    const text = svg("text", { x: spot.x, y }, caption(link, arrow));
    return svg("a", { href: address("edge", link.relationship.name), tabindex: -1 }, text);
  });
  return svg("g", { class: isCrowded ? "label crowded" : "label" }, rectangle(spot, 3), lines);
}

/** @type {(area: Shape, rx: number) => SVGElement} */
const rectangle = ({ x, y, width, height }, rx) => svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx });

/** @type {(shapes: Shape[], margin: number) => number[]} */
function bounds(shapes, margin) {
  /** @type {(pick: typeof Math.min, value: (shape: Shape) => number) => number} */
  const edge = (pick, value) => pick(...shapes.map(value));
  const [left, right] = [edge(Math.min, (it) => it.x - it.width / 2), edge(Math.max, (it) => it.x + it.width / 2)];
  const [top, bottom] = [edge(Math.min, (it) => it.y - it.height / 2), edge(Math.max, (it) => it.y + it.height / 2)];
  return [left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin];
}

/** @type {(name: string) => string} */
const clipped = (name) => ([...name].length > 28 ? `${[...name].slice(0, 27).join("")}…` : name);

// Counted rather than measured, so that the drawing does not depend on the reader's fonts.
/** @type {(text: string, size: number) => number} */
const textWidth = (text, size) => [...text].reduce((sum, it) => sum + (it > "\u2e7f" ? 1 : 0.61) * size, 0);
