// Places boxes on a staggered grid by simulated annealing. The same graph always gets the same places.

/**
 * A rectangle by its centre. All are made here, since the loops below are far slower on mixed kinds of object.
 * @type {(x: number, y: number, width?: number, height?: number, owner?: NodeType) => Shape}
 */
const shape = (x, y, width = 0, height = 0, owner = null) => ({ x, y, width, height, owner });

/**
 * Places `boxes`. It tries several times, and keeps the layout with the lowest cost, to which `clutter`
 * adds what the labels would hide.
 * @type {(boxes: Shape[], pairs: Pair[], clutter: () => number) => void}
 */
function arrange(boxes, pairs, clutter) {
  const [rowHeight, gap, aspect] = boxes.length > 10 ? [136, 24, 1.45] : [160, 50, 1.15];
  const columnWidth = Math.max(rowHeight * 1.5, ...boxes.map((box) => box.width + gap));
  const wanted = boxes.length * 2;
  const columns = Math.max(2, Math.round(Math.sqrt((wanted * aspect * rowHeight) / columnWidth)));
  const cells = [];
  for (let row = 0; cells.length < wanted * 0.9; row++) {
    for (let column = 0; column < columns - (row % 2); column++) {
      cells.push({ x: Math.round((column + (row % 2) / 2) * columnWidth), y: row * rowHeight });
    }
  }

  const random = seededRandom();
  const pairsOf = new Map(boxes.map((box) => [box, pairs.filter((pair) => pair.includes(box))]));
  const tall = pairs.filter((pair) => pair[2].height > 30).slice(0, 4);
  /** @type {(moved: Shape[]) => number} */
  const costOf = (moved) => cost(moved, boxes, pairs, pairsOf) + covered(tall, boxes, pairs);
  // A step's work grows with the graph, so a large one gets fewer, and still opens at once.
  const budget = Math.min(boxes.length ** 2 * 90, 6e6 / stepWork(boxes, pairs));
  const tries = Math.max(1, Math.min(6, Math.floor(budget / (boxes.length * 250))));
  /** @type {{ cost: number, places?: Point[] }} */
  let best = { cost: Infinity };
  for (let attempt = 0; attempt < tries; attempt++) {
    anneal(boxes, cells, budget / tries, random, costOf);
    const total = costOf(boxes) + clutter();
    if (total < best.cost) best = { cost: total, places: boxes.map(({ x, y }) => ({ x, y })) };
  }
  boxes.forEach((box, index) => Object.assign(box, best.places[index]));
}

/**
 * Places each group's boxes in its own cells. It goes round several times, since each group's best
 * places depend on the others'.
 * @type {(groups: { boxes: Shape[], cells: Point[] }[], pairs: Pair[]) => void}
 */
function arrangeWithin(groups, pairs) {
  const ROUNDS = 3;
  const all = groups.flatMap((it) => it.boxes);
  const pairsOf = new Map(all.map((box) => [box, pairs.filter((pair) => pair.includes(box))]));
  const steps = Math.min(120, 6e6 / stepWork(all, pairs) / all.length / ROUNDS);
  const random = seededRandom();
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { boxes, cells } of groups) {
      anneal(boxes, cells, round && steps * boxes.length, random, (moved) => cost(moved, all, pairs, pairsOf));
    }
  }
}

/** @type {(boxes: Shape[], pairs: Pair[]) => number} */
const stepWork = (boxes, pairs) => (pairs.length + boxes.length) * (1 + (2 * pairs.length) / boxes.length);

/** @type {(boxes: Shape[], cells: Point[], steps: number, random: () => number, costOf: (moved: Shape[]) => number) => void} */
function anneal(boxes, cells, steps, random, costOf) {
  /** @type {Shape[]} */
  const occupants = Array(cells.length).fill(null);
  const homes = new Map();
  /** @type {(box: Shape, cell: number) => void} */
  const settle = (box, cell) => {
    occupants[cell] = box;
    if (!box) return;
    homes.set(box, cell);
    box.x = cells[cell].x;
    box.y = cells[cell].y;
  };
  boxes.forEach((box, index) => settle(box, Math.floor((index * cells.length) / boxes.length)));
  for (let step = 0; step < steps; step++) {
    const heat = 5 * 0.04 ** (step / steps);
    const box = boxes[Math.floor(random() * boxes.length)];
    const [from, to] = [homes.get(box), Math.floor(random() * cells.length)];
    if (from === to) continue;
    const other = occupants[to];
    const moved = other ? [box, other] : [box];
    const before = costOf(moved);
    settle(box, to);
    settle(other, from);
    if (costOf(moved) - before > -heat * Math.log(random())) {
      settle(box, from);
      settle(other, to);
    }
  }
}

/**
 * The part of a drawing's cost that `moved` can change.
 * @type {(moved: Shape[], boxes: Shape[], pairs: Pair[], pairsOf: Map<Shape, Pair[]>) => number}
 */
function cost(moved, boxes, pairs, pairsOf) {
  const [CROSSING, HIDDEN_LINE, SCATTER] = [2, 14, 0.25];
  let total = 0;
  const counted = new Set();
  for (const box of moved) {
    for (const other of boxes) {
      if (other.owner.domain === box.owner.domain) total += (SCATTER * distance(box, other)) / 200;
    }
    for (const pair of pairs) if (passesThrough(pair, box)) total += HIDDEN_LINE;
    for (const pair of pairsOf.get(box)) {
      if (counted.has(pair)) continue;
      counted.add(pair);
      total += distance(pair[0], pair[1]) / 200;
      // Side by side, two boxes leave no room for a label.
      if (pair[0].y === pair[1].y && distance(pair[0], pair[1]) < pair[0].width + pair[1].width + 60) total += 4;
      for (const other of boxes) if (passesThrough(pair, other) && !moved.includes(other)) total += HIDDEN_LINE;
      for (const other of pairs) if (crosses(pair, other) && !counted.has(other)) total += CROSSING;
    }
  }
  return total;
}

/**
 * What the tall labels would hide, if each sat halfway.
 * @type {(tall: Pair[], boxes: Shape[], pairs: Pair[]) => number}
 */
function covered(tall, boxes, pairs) {
  let total = 0;
  for (const pair of tall) {
    const label = shape((pair[0].x + pair[1].x) / 2, (pair[0].y + pair[1].y) / 2, pair[2].width, pair[2].height);
    for (const box of boxes) if (overlaps(box, label)) total += 8;
    for (const other of pairs) if (other !== pair && passesThrough(other, label)) total += 2;
  }
  return total;
}

/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => Math.sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
/** @type {(a: Point, b: Point, point: Point) => number} */
const side = (a, b, point) => (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x);

/** @type {(one: Pair, other: Pair) => boolean} */
function crosses(one, other) {
  return (
    side(one[0], one[1], other[0]) * side(one[0], one[1], other[1]) < 0 &&
    side(other[0], other[1], one[0]) * side(other[0], other[1], one[1]) < 0
  );
}

/** @type {(pair: Pair, box: Shape) => boolean} */
function passesThrough(pair, box) {
  const a = pair[0], b = pair[1];
  if (box === a || box === b) return false;
  const across = box.width / 2 + 10, down = box.height / 2 + 10;
  const width = Math.abs(b.x - a.x), height = Math.abs(b.y - a.y);
  if (Math.abs((a.x + b.x) / 2 - box.x) > across + width / 2) return false;
  if (Math.abs((a.y + b.y) / 2 - box.y) > down + height / 2) return false;
  return Math.abs(side(a, b, box)) < width * down + height * across;
}

/** @type {(a: Shape, b: Shape) => boolean} */
function overlaps(a, b) {
  return Math.abs(a.x - b.x) < (a.width + b.width) / 2 + 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2 + 2;
}

function seededRandom() {
  let state = 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}
