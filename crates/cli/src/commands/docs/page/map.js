// Draws many types as a map: a frame for each domain, and arrows without labels.

const MAP_ROW = 58;
const FRAME_GAP = 16;
const FRAME_TITLE = 18;
/** How far to the side a curve's two controls may lie, the straightest first. */
const BENDS = [0, 30, -30, 70, -70, 130, -130, 200, -200]
  .flatMap((first, _, all) => all.map((second) => [first, second]))
  .sort((a, b) => Math.hypot(...a, a[0] - a[1]) - Math.hypot(...b, b[0] - b[1]));

/**
 * The arrows that are not `isPlain` show only when they are stressed. A narrow map is as wide as its widest frame.
 * @type {(nodes: NodeType[], links: Link[], isPlain: (link: Link) => boolean, isNeighbour: (node: NodeType) => boolean, isNarrow: boolean) => Diagram}
 */
function drawMap(nodes, links, isPlain, isNeighbour, isNarrow) {
  const boxes = nodes.map((node) => boxOf(node, 28));
  const arrows = arrowsBetween(boxes, links);
  for (const arrow of arrows) arrow.isQuiet = !arrow.links.some(isPlain);
  /** @type {Pair[]} */
  const pairs = arrows.filter((it) => it.from !== it.to && !it.isQuiet).map((it) => [it.from, it.to, it.size]);
  const frames = [...new Set(nodes.map((it) => it.domain))].map((domain) => frameOf(domain, boxes));
  orderFrames(frames, pairs, isNarrow);
  arrangeWithin(frames.map((it) => ({ boxes: it.boxes, cells: cellsOf(it) })), pairs);
  // Trying every curve would keep a very large map from opening at once.
  const bends = pairs.length > MANY_ARROWS ? BENDS.slice(0, 1) : BENDS;
  const [left, top, width, height] = bounds(frames.map((it) => it.area), 8);
  const ground = shape(left + width / 2, top + height / 2, width, height);
  for (const arrow of arrows) {
    arrow.points = arrow.from === arrow.to ? [] : detour(arrow, boxes, ground, arrow.isQuiet ? bends.slice(0, 20) : bends);
  }
  for (const arrow of arrows) if (arrow.from === arrow.to) arrow.points = loop(arrow.from, arrows.filter((it) => !it.isQuiet), 0.6);
  return assemble(boxes, arrows, isNeighbour, frames);
}

/**
 * It has some spare cells, so that boxes can step out of an arrow's way.
 * @type {(domain: number, all: Shape[]) => Frame}
 */
function frameOf(domain, all) {
  const boxes = all.filter((it) => it.owner.domain === domain);
  const columns = Math.max(2, Math.round(Math.sqrt(boxes.length / 2)));
  const rows = Math.ceil((boxes.length * 1.3) / columns);
  const width = Math.max(columns * (Math.max(...boxes.map((it) => it.width)) + 30), textWidth(clipped(domainName(domain)), 13) + 110);
  return { domain, boxes, columns, rows, least: { width, height: rows * MAP_ROW + FRAME_TITLE }, area: null };
}

/** @type {(frame: Frame) => Point[]} */
function cellsOf({ area, columns, rows }) {
  return Array.from({ length: columns * rows }, (_, cell) => ({
    x: area.x + (((cell % columns) + 0.5) / columns - 0.5) * area.width,
    y: area.y + FRAME_TITLE / 2 + ((Math.floor(cell / columns) + 0.5) / rows - 0.5) * (area.height - FRAME_TITLE),
  }));
}

/**
 * Swaps frames for as long as that makes the map lower, or brings linked domains closer.
 * @type {(frames: Frame[], pairs: Pair[], isNarrow: boolean) => void}
 */
function orderFrames(frames, pairs, isNarrow) {
  const surface = frames.reduce((sum, { least }) => sum + least.width * least.height, 0);
  const width = Math.max(isNarrow ? 0 : Math.sqrt(surface * 1.8), ...frames.map((it) => it.least.width));
  const byDomain = new Map(frames.map((it) => [it.domain, it]));
  /** @type {(box: Shape) => Shape} */
  const home = (box) => byDomain.get(box.owner.domain).area;
  const rate = () => shelve(frames, width) * frames.length + pairs.reduce((sum, [a, b]) => sum + distance(home(a), home(b)), 0);
  const random = seededRandom();
  let best = rate();
  for (let step = 0; step < 400; step++) {
    const [a, b] = [random(), random()].map((it) => Math.floor(it * frames.length));
    const swap = () => ([frames[a], frames[b]] = [frames[b], frames[a]]);
    swap();
    const total = rate();
    if (total <= best) best = total;
    else swap();
  }
  shelve(frames, width);
}

/**
 * Sets the frames in rows, each stretched to `width`, and returns the height of all.
 * @type {(frames: Frame[], width: number) => number}
 */
function shelve(frames, width) {
  /** @type {(row: Frame[]) => number} */
  const needed = (row) => row.reduce((sum, it) => sum + it.least.width + FRAME_GAP, -FRAME_GAP);
  /** @type {Frame[][]} */
  const rows = [];
  for (const frame of frames) {
    if (rows.length > 0 && needed([...rows.at(-1), frame]) <= width) rows.at(-1).push(frame);
    else rows.push([frame]);
  }
  let top = 0;
  for (const row of rows) {
    const height = Math.max(...row.map((it) => it.least.height));
    let left = 0;
    for (const frame of row) {
      const share = frame.least.width + (width - needed(row)) / row.length;
      frame.area = shape(left + share / 2, top + height / 2, share, height);
      left += share + FRAME_GAP;
    }
    top += height + FRAME_GAP;
  }
  return top;
}

/**
 * The straightest curve within `ground` that passes behind the fewest boxes.
 * @type {(arrow: Arrow, boxes: Shape[], ground: Shape, bends: number[][]) => Shape[]}
 */
function detour({ from, to }, boxes, ground, bends) {
  const others = boxes.filter((it) => it !== from && it !== to).map((it) => shape(it.x, it.y, it.width + 8, it.height + 8));
  const length = distance(from, to);
  /** @type {(share: number, bend: number) => Point} */
  const control = (share, bend) => ({
    x: from.x + (to.x - from.x) * share + (bend * (to.y - from.y)) / length,
    y: from.y + (to.y - from.y) * share - (bend * (to.x - from.x)) / length,
  });
  // A control close to an end lets a long arrow turn soon enough to miss the next box.
  const share = Math.min(1 / 3, 60 / length);
  const choices = [];
  for (const [first, second] of bends) {
    const points = trace([from, control(share, first), control(1 - share, second), to], from, to);
    if (!points.every((it) => overlaps(it, ground))) continue;
    choices.push({ points, cost: others.filter((it) => runsThrough({ points }, it)).length });
    if (choices.at(-1).cost === 0) break;
  }
  return cheapest(choices).points;
}

/** @type {(frame: Frame) => SVGElement[]} */
function drawFrame({ domain, area }) {
  const corner = { x: area.x - area.width / 2 + 12, y: area.y - area.height / 2 + 16 };
  const note = catalog.domains[domain].optional && svg("tspan", {}, " optional");
  const title = svg("text", corner, clipped(domainName(domain)), note);
  return [rectangle(area, 10), title].map((it) => svg("g", { class: "frame", style: hue(domain) }, it));
}
