// A card for each rule: its latest result, and its history within the range that was expected.

/** @type {Record<string, { word: string, colour?: string }>} */
const marks = {
  p: { word: "pass" },
  l: { word: "learning", colour: "unknown" },
  e: { word: "error", colour: "warning" },
  f: { word: "fail", colour: "attention" },
  "-": { word: "measuring stopped" },
};

/** @param {Rule[]} rules @param {Span[]} spans @param {number} now @param {boolean} linked Whether there is a graph to link to. */
function startChecks(rules, spans, now, linked) {
  const textOf = (/** @type {Rule} */ rule) => `${rule.table} ${rule.name} ${rule.where ?? ""} ${rule.owner ?? ""} ${rule.status}`;
  startDeck(one("#check-deck", HTMLElement), "rule", rules, spans, textOf, (rule, span) => {
    const chart = rule.plots[span]?.steps.length ? historyChart(rule, span, spans[span], now) : undefined;
    const figure = newFigure(`History of ${rule.name} on ${rule.table}`, chart, "No measurement of this time is known.");
    const element = html("article", { class: `card ${rule.verdict}` },
      html("header", {}, html("h3", {}, ...rule.name.split(/(?=\()/).flatMap((part) => [part, html("wbr")]), rule.where && ` where ${rule.where}`), html("span", { class: `state ${rule.verdict}` }, rule.status)),
      html("p", { class: "name" }, linked ? html("a", { href: addressOf(rule.table) }, rule.table) : rule.table),
      rule.owner && html("p", { class: "name" }, `Owner: ${rule.owner}`),
      rule.message && html("p", { class: "message" }, rule.message),
      rule.query && html("details", {}, html("summary", {}, "The query that shows the rows"), html("pre", {}, rule.query)),
      figure.element);
    return { element, figure };
  });
}

/** @param {Rule} rule @param {number} index @param {Span} span @param {number} now @returns {Chart} */
function historyChart(rule, index, span, now) {
  const { steps, values, marks: letters, ...bounds } = rule.plots[index];
  let time = span.from;
  const times = steps.map((step) => (time += step));
  const [low, high] = [bounds.low, bounds.high].map((list) => times.map((_, i) => list[Math.min(i, list.length - 1)]));

  const known = [...values, ...low, ...high].filter((value) => value !== null);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  const spread = most - least || Math.abs(most) || 1;
  const expected = (/** @type {number} */ i) => {
    const [from, to] = [low[i], high[i]];
    if (from === null) return to === null ? "" : `, upper limit ${figure(to)}`;
    return to === null ? `, lower limit ${figure(from)}` : `, expected ${figure(from)}${to === from ? "" : ` to ${figure(to)}`}`;
  };
  const reading = (/** @type {Maybe} */ value) => (value === null ? "" : `, ${rule.growth ? "growth" : "value"} ${figure(value)}${rule.unit}`);

  return {
    times: [Math.min(span.from, now - 3600), Math.max(now, time)],
    values: [least - spread * 0.14, least + spread * 1.14],
    data: [times, values],
    series: [{ stroke: colour("deep"), width: 1.5, points: { show: false } }],
    hooks: { drawClear: [(plot) => drawRange(plot, times, low, high)], draw: [(plot) => drawMarks(plot, times, values, letters)] },
    caption: `Latest ${rule.value}${rule.expected && `, expected ${rule.expected}`}${rule.growth ? " (the plot shows growth)" : ""}. ` +
      `Failed ${figure(rule.failures)} of the period’s ${counted(rule.runs, "run")}${rule.errors ? `, with ${counted(rule.errors, "error")}` : ""}.`,
    describe: (i) => `${minute(times[i])}: ${marks[letters[i]].word}${reading(values[i])}${expected(i)}`,
  };
}

/**
 * Shades what was expected around each point. An open end reaches the plot's edge, and a single value is a thin band.
 * @param {import("uplot")} plot @param {number[]} times @param {Maybe[]} low @param {Maybe[]} high
 */
function drawRange(plot, times, low, high) {
  const { ctx, bbox } = plot;
  const x = (/** @type {number} */ i) => plot.valToPos(times[Math.min(Math.max(i, 0), times.length - 1)], "x", true);
  const y = (/** @type {Maybe} */ value, /** @type {number} */ open) => (value === null ? open : plot.valToPos(value, "y", true));
  const margin = 3 * devicePixelRatio;
  ctx.save();
  ctx.fillStyle = colour("frost");
  times.forEach((_, i) => {
    if (low[i] === null && high[i] === null) return;
    const [left, right] = [Math.min((x(i - 1) + x(i)) / 2, x(i) - margin), Math.max((x(i) + x(i + 1)) / 2, x(i) + margin)];
    const [top, bottom] = [y(high[i], bbox.top), y(low[i], bbox.top + bbox.height)];
    const thin = low[i] === high[i] ? margin : 0;
    ctx.fillRect(Math.floor(left), top - thin, Math.ceil(right) - Math.floor(left), bottom - top + 2 * thin);
  });
  ctx.restore();
}

/**
 * Marks each point that did not pass, or that no line reaches. A failure is a disc, an error a cross on the axis, and learning a ring.
 * @param {import("uplot")} plot @param {number[]} times @param {Maybe[]} values @param {string} letters
 */
function drawMarks(plot, times, values, letters) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.lineWidth = 1.4 * devicePixelRatio;
  values.forEach((value, i) => {
    const letter = letters[i];
    const alone = (values[i - 1] ?? null) === null && (values[i + 1] ?? null) === null;
    if (letter === "-" || (letter === "p" && (!alone || value === null))) return;
    const radius = (letter === "f" || letter === "e" ? 3.5 : 2) * devicePixelRatio;
    const [x, y] = [plot.valToPos(times[i], "x", true), value === null ? bbox.top + bbox.height - radius : plot.valToPos(value, "y", true)];
    ctx.fillStyle = ctx.strokeStyle = colour(marks[letter].colour ?? "deep");
    ctx.beginPath();
    if (letter === "e") {
      for (const side of [-radius, radius]) {
        ctx.moveTo(x - radius, y + side);
        ctx.lineTo(x + radius, y - side);
      }
    } else {
      ctx.arc(x, y, radius, 0, 2 * Math.PI);
    }
    if (letter === "e" || letter === "l") ctx.stroke();
    else ctx.fill();
  });
  ctx.restore();
}
