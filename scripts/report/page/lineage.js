// The lineage explorer: a search, the drawing, and all that is known of the chosen object.
// The choice is the page's address, so links and the browser's Back work.

const foundAtOnce = 8;
const listedAtOnce = 12;

/** @param {Thing[]} objects @param {Edge[]} edges @param {Rule[]} rules */
function startLineage(objects, edges, rules) {
  /** @type {Vertex[]} */
  const vertices = objects.map((object, index) => ({ ...object, index, rules: [], upstream: [], downstream: [] }));
  const byName = new Map(vertices.map((vertex) => [vertex.name, vertex]));
  for (const edge of edges) {
    vertices[edge.from].downstream.push({ other: vertices[edge.to], edge });
    vertices[edge.to].upstream.push({ other: vertices[edge.from], edge });
  }
  for (const rule of rules) byName.get(rule.table)?.rules.push(rule);

  const explorer = one("#explorer", HTMLElement);
  const drawing = one("#drawing", HTMLElement);
  const byNotability = notability(vertices);
  const ranked = vertices.toSorted(byNotability);
  for (const links of vertices.flatMap((vertex) => [vertex.upstream, vertex.downstream])) links.sort((a, b) => byNotability(a.other, b.other));
  let chosen = ranked[0];
  const listFound = startFinder(ranked, () => chosen);

  /** @param {Vertex} vertex */
  function choose(vertex) {
    chosen = vertex;
    drawing.replaceChildren(drawAround(vertex, vertices));
    one("#chosen", HTMLElement).replaceChildren(...factsOf(vertex));
    listFound();
    const box = one("[aria-current]", SVGElement, drawing);
    const [inner, outer] = [box, drawing].map((element) => element.getBoundingClientRect());
    drawing.scrollBy(inner.x + inner.width / 2 - outer.x - outer.width / 2, inner.y + inner.height / 2 - outer.y - outer.height / 2);
    return box;
  }

  function follow() {
    const name = new URLSearchParams(location.hash.slice(1)).get("object");
    if (name === null) return false;
    const vertex = byName.get(name) ?? byName.get(folded(name));
    const notFound = one("#not-found", HTMLElement);
    notFound.hidden = !!vertex;
    if (!vertex) {
      notFound.textContent = `This report has no object called ${name}. It has those with a link, a tag or a check. Another is shown below.`;
      explorer.scrollIntoView();
      return false;
    }
    choose(vertex).focus({ preventScroll: true });
    drawing.scrollIntoView({ block: "nearest" });
    return true;
  }
  addEventListener("hashchange", follow);
  // A link to the address that the page already has changes nothing by itself.
  addEventListener("click", ({ target }) => target instanceof Element && target.closest("a")?.getAttribute("href") === location.hash && follow());
  choose(chosen);
  if (follow()) explorer.scrollIntoView();
}

/** Reads a name as SQL does: what is not in double quotes is in upper case. @param {string} name */
const folded = (name) => name.trim().replace(/"[^"]*"|[^"]+/g, (part) => (part.startsWith('"') ? part : part.toUpperCase()));

/**
 * Returns an order that has failing checks first, then tags, then the most links. What was dropped comes last.
 * @param {Vertex[]} vertices
 * @returns {(a: Vertex, b: Vertex) => number}
 */
function notability(vertices) {
  /** @type {Record<string, number>} */
  const worth = { attention: 8e6, warning: 4e6, exposed: 2e6, tagged: 1e6, dropped: -5e5 };
  const scores = vertices.map((vertex) => signsOf(vertex).reduce((sum, { kind }) => sum + worth[kind], vertex.upstream.length + vertex.downstream.length));
  return (a, b) => scores[b.index] - scores[a.index];
}

/** Returns what lists the matches again. @param {Vertex[]} ranked @param {() => Vertex} chosen */
function startFinder(ranked, chosen) {
  const field = one("#find", HTMLInputElement);
  const list = one("#found", HTMLElement);
  const names = ranked.map((vertex) => vertex.name.toLowerCase());
  const texts = ranked.map((vertex, i) => [names[i], ...(vertex.tags ?? []).map((tag) => `${names[i]}.${tag.column ?? ""} ${tag.name} ${tag.value ?? ""}`)].join(" ").toLowerCase());
  let most = foundAtOnce;
  const more = button("Show more", () => {
    const shown = most;
    most *= 2;
    show();
    list.querySelectorAll("a")[shown].focus();
  });

  function show() {
    const has = matcher(field.value);
    const whole = field.value.trim().toLowerCase();
    const exact = (/** @type {number} */ i) => names[i] === whole || names[i].endsWith(`.${whole}`);
    const matches = [...ranked.filter((_, i) => exact(i)), ...ranked.filter((_, i) => !exact(i) && has(texts[i]))];
    one("#found-count", HTMLElement).textContent = `${matches.length > most ? `${most} of ` : ""}${counted(matches.length, "object")}`;
    list.replaceChildren(...matches.slice(0, most).map((vertex) => html("li", {}, linkTo(vertex, vertex === chosen()))));
    if (matches.length > most) list.append(html("li", {}, more));
  }

  field.addEventListener("input", () => {
    most = foundAtOnce;
    show();
  });
  one(".finder", HTMLElement).addEventListener("keydown", (event) => {
    const stops = [field, ...list.querySelectorAll("a")];
    const at = stops.findIndex((stop) => stop === event.target);
    if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") stops[at + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
    else return;
    event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    field.focus();
    field.select();
  });
  return show;
}

/** @param {Vertex} vertex */
function linkTo(vertex, current = false) {
  const signs = signsOf(vertex).map(({ kind, sign, words }) => html("span", { class: `mark ${kind}`, role: "img", "aria-label": words }, ` ${sign}`));
  return html("a", { class: "name", href: addressOf(vertex.name), "aria-current": current && "true" }, vertex.name, ...signs);
}

/** @param {Vertex} vertex */
function factsOf(vertex) {
  const link = (/** @type {Link} */ { other, edge }) => [linkTo(other), html("small", {}, ` ${edge.kind}${edge.last ? `, last seen ${edge.last}` : ""}`)];
  return [
    html("h3", { class: "name" }, vertex.name, html("small", {}, ` ${vertex.domain}`)),
    listing("Made from", vertex.upstream, link),
    listing("Feeds", vertex.downstream, link),
    listing("Checks", vertex.rules, (rule) => [html("span", { class: `state ${rule.verdict}` }, rule.status), " ", html("span", { class: "name" }, rule.name)]),
    listing("Tags", vertex.tags ?? [], (tag) => [
      html("span", { class: `mark ${kindOf(tag)}` }, `${tagSigns[kindOf(tag)]} `),
      html("span", { class: "name" }, tag.column ?? "all columns"),
      html("small", {}, tag.source
        ? ` has ${tag.name} data from ${tag.source}${tag.dropped ? ", since dropped" : ""}`
        : ` ${tag.name}${tag.value ? ` = ${tag.value}` : ""}${tag.mask ? `, masked by ${tag.mask}` : tag.column ? ", not masked" : ""}`),
    ]),
  ];
}

/**
 * A list that starts short, and doubles on request.
 * @template T
 * @param {string} title @param {T[]} items @param {(item: T) => Child[]} describe
 */
function listing(title, items, describe) {
  const list = html("ul", { tabindex: -1 });
  const more = button("Show more", () => {
    extend();
    if (more.hidden) list.focus({ preventScroll: true });
  });
  function extend() {
    const shown = list.childElementCount;
    for (const item of items.slice(shown, Math.max(listedAtOnce, 2 * shown))) list.append(html("li", {}, ...describe(item)));
    more.hidden = list.childElementCount === items.length;
  }
  extend();
  return html("div", {}, html("h4", {}, `${title}: ${items.length ? figure(items.length) : "none on record"}`), list, more);
}
