// Draws the part of the lineage around one object. Layout is the slow step, so the part is kept small.

const mostDrawn = 24;
const mostSteps = 2;
const mostBranches = 8;
const mostLinksDrawn = 80;

const tagSigns = { tagged: "◆", exposed: "◇", dropped: "⊘" };

/** @param {Tag} tag */
const kindOf = (tag) => (tag.dropped ? "dropped" : tag.source ? "exposed" : "tagged");

/** What marks an object, each with the rules or columns that it is for. @param {Vertex} vertex */
function signsOf({ rules, tags = [] }) {
  const troubled = rules.filter((rule) => rule.verdict === "attention" || rule.verdict === "warning"); // the worst come first
  const columns = (/** @type {string} */ kind) => [...new Set(tags.filter((tag) => kindOf(tag) === kind).map((tag) => tag.column ?? "all columns"))];
  return [
    { kind: troubled[0]?.verdict, sign: "✕", words: "a check does not pass", names: troubled.map((rule) => rule.name) },
    { kind: "tagged", sign: tagSigns.tagged, words: "tagged", names: columns("tagged") },
    { kind: "exposed", sign: tagSigns.exposed, words: "holds tagged data", names: columns("exposed") },
    { kind: "dropped", sign: tagSigns.dropped, words: "held tagged data, since dropped", names: columns("dropped") },
  ].filter(({ names }) => names.length > 0);
}

/**
 * Takes all of a small graph. Of a large one it takes turns upstream and downstream, the nearest first.
 * @param {Vertex} centre @param {Vertex[]} all
 */
function neighbourhood(centre, all) {
  const linked = all.length <= 4 * mostDrawn ? all.filter((vertex) => vertex.upstream.length + vertex.downstream.length > 0) : all;
  if (linked.length <= mostDrawn / 2) return new Set([...linked, centre]);

  /** @param {"upstream" | "downstream"} direction */
  function* walk(direction) {
    const steps = new Map([[centre, 0]]);
    for (const [vertex, taken] of steps) {
      for (const { other } of taken < mostSteps ? vertex[direction].slice(0, mostBranches) : []) {
        if (steps.has(other)) continue;
        steps.set(other, taken + 1);
        yield other;
      }
    }
  }
  const drawn = new Set([centre]);
  const walks = [walk("upstream"), walk("downstream")];
  for (let next; drawn.size < mostDrawn && (next = walks.shift()); ) {
    const { value } = next.next();
    if (value) {
      drawn.add(value);
      walks.push(next);
    }
  }
  return drawn;
}

const boxWidth = 196;

/** Cuts the middle out of a text that is too long for a box. @param {string} text @param {number} most */
function cut(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most / 2).join("")}…${letters.slice(1 - most / 2).join("")}` : text;
}

/** @param {Vertex} centre @param {Vertex[]} all */
function drawAround(centre, all) {
  const drawn = neighbourhood(centre, all);
  const layout = new dagre.Graph();
  layout.setGraph({ rankdir: "LR", nodesep: 12, ranksep: 56, edgesep: 8, marginx: 18, marginy: 18 });
  for (const vertex of drawn) {
    layout.setNode(String(vertex.index), { width: boxWidth, height: 40 + 15 * signsOf(vertex).length });
  }
  // A link that is left out is counted on its objects, like one to an object that is.
  for (const vertex of drawn) {
    for (const { other, edge } of [...vertex.upstream, ...vertex.downstream]) {
      if (drawn.has(other) && layout.edgeCount() < mostLinksDrawn) layout.setEdge(String(edge.from), String(edge.to), { kind: edge.kind });
    }
  }
  dagre.layout(layout);

  const { width = 0, height = 0 } = layout.graph();
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" }, svg("path", { d: "M0 0L8 4L0 8z" }));
  const links = layout.edges().map((ends) => {
    const { points, kind } = layout.edge(ends);
    return svg("path", { class: `link ${kind}`, d: curve(layout.node(ends.v), points, layout.node(ends.w)), "marker-end": "url(#arrow)" });
  });
  const boxes = [...drawn]
    .map((vertex) => ({ vertex, box: layout.node(String(vertex.index)) }))
    .sort((a, b) => a.box.x - b.box.x || a.box.y - b.box.y) // so that Tab goes with the flow
    .map(({ vertex, box }) => {
      const undrawn = [...vertex.upstream, ...vertex.downstream].filter(({ edge }) => !layout.hasEdge(String(edge.from), String(edge.to)));
      return drawBox(vertex, box, undrawn.length, vertex === centre);
    });
  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": `Lineage around ${centre.name}` }, arrow, ...links, ...boxes);
  drawing.style.width = `clamp(${0.85 * width}px, 100%, ${width}px)`; // any smaller would be hard to read, so it scrolls
  return drawing;
}

/** @typedef {{ x: number, y: number }} Point */

/** @param {Vertex} vertex @param {Point & { width: number, height: number }} box @param {number} undrawn @param {boolean} chosen */
function drawBox(vertex, { x, y, width, height }, undrawn, chosen) {
  const [, place = vertex.domain, title] = /^([a-z0-9]+:\/\/[^/]*)(.*)$/.exec(vertex.name) ?? /^(.*)\.("(?:[^"]|"")*"|[^."]*)$/.exec(vertex.name) ?? [];
  const signs = signsOf(vertex);
  const label = [vertex.name, ...signs.map((sign) => sign.words), undrawn && `${counted(undrawn, "link")} not drawn`].filter(Boolean).join(", ");
  const trouble = signs.find((sign) => sign.sign === "✕")?.kind ?? "";
  return svg("a", { class: `node ${trouble}`, href: addressOf(vertex.name), "aria-label": label, "aria-current": chosen && "true", transform: `translate(${x - width / 2} ${y - height / 2})` },
    svg("title", {}, label),
    svg("rect", { width, height, rx: 6 }),
    svg("text", { class: "place", x: 10, y: 15 }, cut(place, 22)),
    undrawn > 0 && svg("text", { class: "more", x: width - 8, y: 15, "text-anchor": "end" }, `+${figure(undrawn)}`),
    svg("text", { x: 10, y: 31 }, cut(title || vertex.name, 24)),
    ...signs.map(({ kind, sign, names }, i) =>
      svg("text", { class: `mark ${kind}`, x: 10, y: 46 + 15 * i }, `${sign} ${cut(names[0], 20)}${names.length > 1 ? ` +${names.length - 1}` : ""}`)));
}

/**
 * Leaves one box at its side and enters the other so. Of dagre's points it keeps those that pass other boxes.
 * @param {Point} from @param {Point[]} points @param {Point} to
 */
function curve(from, points, to) {
  const half = (Math.sign(to.x - from.x) * boxWidth) / 2;
  const passed = points.slice(1, -1).filter((_, i) => i % 2 === 1);
  let path = `M${from.x + half} ${from.y}`;
  let last = from;
  for (const next of [...passed, to]) {
    const middle = (last.x + next.x) / 2;
    path += `C${middle} ${last.y} ${middle} ${next.y} ${next.x - half} ${next.y}${next === to ? "" : `h${2 * half}`}`;
    last = next;
  }
  return path;
}
