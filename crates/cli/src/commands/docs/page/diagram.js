// Draws node types as boxes, with one arrow for all the relationships from one type to another.

const LINE_HEIGHT = 13;
// With more, the finer choices of a label's place take too long.
const MANY_ARROWS = 80;

/** Returns the SVG element, its natural size, and a function that stresses a part of it. */
function drawDiagram(nodes, links, isNeighbour) {
  const boxes = nodes.map((node) => {
    return { node, domain: node.domain, width: textWidth(clipped(node.name), 14) + 26, height: 34 };
  });
  const arrows = arrowsBetween(boxes, links);
  const route = () => {
    for (const arrow of arrows) arrow.points = arrow.from === arrow.to ? [] : curve(arrow);
    for (const arrow of arrows) if (arrow.from === arrow.to) arrow.points = loop(arrow.from, arrows);
    return placeLabels(arrows, boxes);
  };
  const pairs = arrows.filter((it) => it.from !== it.to && !(it.back && isSmaller(it, it.back)));
  arrange(boxes, pairs.map((it) => [it.from, it.to, it.size]), arrows.length > MANY_ARROWS ? () => 0 : route);
  route();

  for (const box of boxes) box.element = drawBox(box, isNeighbour(box.node));
  for (const arrow of arrows) arrow.elements = [drawArrow(arrow.points), drawLabel(arrow)];
  const [left, top, width, height] = bounds([...boxes, ...arrows.map((it) => it.label)]);
  const element = svg(
    "svg",
    { viewBox: `${left} ${top} ${width} ${height}`, "aria-label": "Diagram of the types" },
    [0, 1].map((layer) => arrows.map((it) => it.elements[layer])),
    boxes.map((it) => it.element),
  );
  return { element, width, height, stress: (focus) => stress(boxes, arrows, focus) };
}

/** `focus` is nothing, or `hasNode` and `hasLink` to say what stands out. */
function stress(boxes, arrows, focus) {
  const ends = new Set();
  for (const arrow of arrows) {
    const isLit = Boolean(focus) && arrow.links.some(focus.hasLink);
    if (isLit) ends.add(arrow.from).add(arrow.to);
    for (const { classList } of arrow.elements) {
      classList.toggle("lit", isLit);
      classList.toggle("dim", Boolean(focus) && !isLit);
    }
  }
  for (const box of boxes) {
    const isChosen = Boolean(focus) && focus.hasNode(box.node);
    box.element.classList.toggle("chosen", isChosen);
    box.element.classList.toggle("dim", Boolean(focus) && !isChosen && !ends.has(box));
  }
}

function arrowsBetween(boxes, links) {
  const positions = new Map(boxes.map((box, index) => [box.node.name, index]));
  const arrows = new Map();
  for (const link of links) {
    const [from, to] = [positions.get(link.from), positions.get(link.to)];
    const key = `${from} ${to}`;
    if (!arrows.has(key)) arrows.set(key, { from: boxes[from], to: boxes[to], links: [] });
    arrows.get(key).links.push(link);
  }
  for (const [key, arrow] of arrows) {
    const widths = arrow.links.map((link) => textWidth(clipped(link.relationship.name), 11));
    arrow.size = { width: Math.max(...widths) + 4, height: widths.length * LINE_HEIGHT };
    arrow.back = arrows.get(key.split(" ").reverse().join(" "));
  }
  return [...arrows.values()];
}

const area = ({ size }) => size.width * size.height;
const isSmaller = (a, b) => (area(a) === area(b) ? a.from.node.name < b.from.node.name : area(a) < area(b));

/** Straight, unless an arrow comes back: then each bows to its own side. */
function curve({ from, to, back }) {
  const bow = back ? 44 / distance(from, to) : 0;
  const middle = { x: (from.x + to.x) / 2 - (to.y - from.y) * bow, y: (from.y + to.y) / 2 + (to.x - from.x) * bow };
  return trace([from, middle, to], from, to);
}

/** Above the box or below it, wherever fewest arrows are in the way. */
function loop(box, arrows) {
  const own = arrows.filter((it) => it.from === box || it.to === box);
  const places = [0, -1, 1].flatMap((across) =>
    [-1, 1].map((down) => {
      const x = box.x + across * (box.width / 2 - 20);
      const room = { x, y: box.y + down * 32, width: 44, height: 34 };
      return { x, y: box.y + down * 58, cost: own.filter((it) => runsThrough(it, room)).length };
    }),
  );
  const { x, y } = cheapest(places);
  return trace([{ x, y: box.y }, { x: x - 46, y }, { x: x + 46, y }, { x, y: box.y }], box, box);
}

const cheapest = (choices) => choices.reduce((best, it) => (it.cost < best.cost ? it : best));

function runsThrough({ points }, shape) {
  for (let index = 0; index < points.length; index += 4) if (overlaps(points[index], shape)) return true;
  return false;
}

/** The points of a Bézier curve that lie outside both boxes. */
function trace(controls, from, to) {
  const steps = Math.ceil((distance(from, to) + 150) / 2);
  const points = Array.from({ length: steps }, (_, step) => {
    let level = controls;
    const t = step / steps;
    while (level.length > 1) {
      level = level.slice(1).map((b, index) => {
        const a = level[index];
        return { x: a.x + (b.x - a.x) * t, y: a.y + (b.y - a.y) * t };
      });
    }
    return { ...level[0], width: 0, height: 0 };
  });
  return points.filter((point) => !overlaps(point, from) && !overlaps(point, to));
}

/**
 * Each label takes the spot on its arrow that hides least, and one with no room shows only when it is
 * stressed. Returns how much is hidden in all.
 */
function placeLabels(arrows, boxes) {
  const taken = [...boxes];
  for (const arrow of [...arrows].sort((a, b) => area(b) - area(a))) {
    const middle = arrow.points[arrow.points.length >> 1];
    const reach = { ...middle, width: 4 * arrow.size.width, height: 8 * arrow.size.height };
    reach.width += Math.abs(arrow.from.x - arrow.to.x);
    reach.height += Math.abs(arrow.from.y - arrow.to.y);
    const near = arrows.length > MANY_ARROWS ? [] : arrows.filter((it) => it !== arrow && runsThrough(it, reach));
    const rate = (spot) => {
      const isCrowded = taken.some((it) => overlaps(it, spot));
      const lines = near.filter((it) => runsThrough(it, spot)).length;
      const hidesHead = [arrow, ...near].some((it) => overlaps(it.points.at(-3), spot));
      return { ...spot, isCrowded, cost: spot.cost + 1.5 * lines + 4 * hidesHead + 30 * isCrowded };
    };
    arrow.label = cheapest(spots(arrow).map(rate));
    if (!arrow.label.isCrowded) taken.push(arrow.label);
  }
  return arrows.reduce((sum, it) => sum + it.label.cost, 0);
}

function spots({ from, to, points, size }) {
  const at = (share) => points[Math.floor(points.length * share)];
  if (from === to) {
    const { x, y } = at(0.5);
    const away = Math.sign(y - from.y) * (size.height / 2 + 3);
    const beside = [-1, 1].map((it) => ({ ...size, x: x + it * (size.width / 2 + 18), y, cost: 0.5 }));
    return [{ ...size, x, y: y + away, cost: 0 }, ...beside];
  }
  return Array.from({ length: 17 }, (_, step) => 0.1 + step * 0.05).flatMap((share) =>
    [0, -1, 1].map((shift) => {
      const { x, y } = at(share);
      const cost = Math.abs(share - 0.5) + Math.abs(shift) * 0.6;
      return { ...size, x: x + shift * (size.width / 2 - 8), y, cost };
    }),
  );
}

function drawBox(box, isNeighbour) {
  const { name, description } = box.node;
  const attributes = { href: address("node", name), class: isNeighbour ? "node neighbour" : "node" };
  const text = svg("text", { x: box.x, y: box.y }, clipped(name));
  return svg("a", { ...attributes, style: hue(box.domain) }, svg("title", {}, description ?? name), rectangle(box, 7), text);
}

function drawArrow(points) {
  const [base, tip] = [points.at(-4), points.at(-1)];
  const angle = (Math.atan2(tip.y - base.y, tip.x - base.x) * 180) / Math.PI;
  const line = points.slice(0, -2).map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`);
  const head = { points: "1,0 -9,-4 -9,4", transform: `translate(${tip.x} ${tip.y}) rotate(${angle})` };
  return svg("g", { class: "arrow" }, svg("path", { d: `M${line.join("L")}` }), svg("polygon", head));
}

function drawLabel({ label, links }) {
  const lines = links.map(({ relationship: { name } }, index) => {
    const y = label.y + (index - (links.length - 1) / 2) * LINE_HEIGHT;
    return svg("a", { href: address("edge", name), tabindex: -1 }, svg("text", { x: label.x, y }, clipped(name)));
  });
  return svg("g", { class: label.isCrowded ? "label crowded" : "label" }, rectangle(label, 3), lines);
}

const rectangle = ({ x, y, width, height }, rx) => svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx });

function bounds(shapes) {
  const MARGIN = 30;
  const edge = (pick, value) => pick(...shapes.map(value));
  const [left, right] = [edge(Math.min, (it) => it.x - it.width / 2), edge(Math.max, (it) => it.x + it.width / 2)];
  const [top, bottom] = [edge(Math.min, (it) => it.y - it.height / 2), edge(Math.max, (it) => it.y + it.height / 2)];
  return [left - MARGIN, top - MARGIN, right - left + 2 * MARGIN, bottom - top + 2 * MARGIN];
}

const clipped = (name) => ([...name].length > 28 ? `${[...name].slice(0, 27).join("")}…` : name);

// Counted rather than measured, so that the drawing does not depend on the reader's fonts.
const textWidth = (text, size) => [...text].reduce((sum, it) => sum + (it > "\u2e7f" ? 1 : 0.61) * size, 0);
