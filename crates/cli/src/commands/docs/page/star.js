// Draws one type between its neighbours. Each has a row of its own, so every label has room.

/**
 * All `links` touch `node`. A narrow star has its neighbours on one side.
 * @type {(node: NodeType, links: Link[], isNarrow: boolean) => Diagram}
 */
function drawStar(node, links, isNarrow) {
  const linked = new Set(links.flatMap((it) => [it.from, it.to]));
  const centre = boxOf(node);
  const others = catalog.nodes.filter((it) => it !== node && linked.has(it.name)).map((it) => boxOf(it, 28));
  const arrows = arrowsBetween([centre, ...others], links);
  const spokes = others.map((box) => ({ box, arrow: arrows.find((it) => it.from === box || it.to === box) }));
  const half = heightOf(spokes) / 2;
  const left = isNarrow ? [] : spokes.filter((it, index) => heightOf(spokes.slice(0, index)) + heightOf([it]) / 2 < half);
  const right = spokes.slice(left.length);
  centre.height = Math.max(centre.height, 11 * Math.max(left.length, right.length));
  placeSide(centre, left, -1);
  placeSide(centre, right, 1);
  const own = arrows.find((it) => it.from === it.to);
  if (own) {
    own.points = loop(centre, []);
    own.label = spots(own)[0];
  }
  return assemble([centre, ...others], arrows, () => false);
}

/** @type {(spokes: Spoke[]) => number} */
const heightOf = (spokes) => spokes.reduce((sum, { box, arrow }) => sum + Math.max(box.height, arrow.size.height) + 14, 0);

/**
 * An arrow fans out from the centre, and then runs level through its label.
 * @type {(centre: Shape, spokes: Spoke[], sign: number) => void}
 */
function placeSide(centre, spokes, sign) {
  const start = sign * (centre.width / 2 + 2);
  const fan = 30 + heightOf(spokes) / 12;
  const run = Math.max(...spokes.map((it) => it.arrow.size.width)) + 28;
  spokes.forEach(({ box, arrow }, index) => {
    box.x = start + sign * (fan + run + box.width / 2);
    box.y = heightOf(spokes.slice(0, index)) + (heightOf([spokes[index]]) - heightOf(spokes)) / 2;
    const port = ((index + 0.5) / spokes.length - 0.5) * centre.height;
    const points = Array.from({ length: Math.floor(fan + run) - 1 }, (_, step) => {
      const t = Math.max(0, Math.min(1, (step - 8) / fan));
      return shape(start + sign * step, port + (box.y - port) * t * t * (3 - 2 * t));
    });
    arrow.points = arrow.from === centre ? points : points.reverse();
    arrow.label = { spot: shape(start + sign * (fan + run / 2 - 2), box.y, arrow.size.width, arrow.size.height), cost: 0 };
    arrow.isLevel = true;
  });
}
