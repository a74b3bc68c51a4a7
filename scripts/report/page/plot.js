// A plot over time that fits its place, and reads out the point under the pointer or the arrow keys.

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 }).format;

/**
 * @typedef {object} Chart
 * @property {[number, number]} times The ends of the time axis.
 * @property {[number, number]} values The ends of the other.
 * @property {import("uplot").AlignedData} data
 * @property {import("uplot").Series[]} series
 * @property {import("uplot").Hooks.Arrays} [hooks]
 * @property {string} caption Stands below the plot while no point is chosen.
 * @property {(point: number) => string} describe
 */

/** @typedef {{ element: HTMLElement, draw: () => void, remove: () => void }} Figure */

/**
 * Its draw must be called once the element is on the page.
 * @param {string} label
 * @param {Chart | undefined} chart
 * @param {string} ifEmpty
 * @returns {Figure}
 */
function newFigure(label, chart, ifEmpty) {
  if (!chart) return { element: html("figure", {}, html("figcaption", {}, ifEmpty)), draw() {}, remove() {} };

  const height = 132;
  const area = html("div", { class: "plot", tabindex: 0, role: "application", "aria-label": `${label}. The arrow keys read each point.` });
  const caption = html("figcaption", { "aria-live": "polite" }, chart.caption);
  /** @type {import("uplot") | undefined} */
  let plot;
  const resized = new ResizeObserver(() => {
    if (plot && area.clientWidth !== plot.width && !matchMedia("print").matches) plot.setSize({ width: area.clientWidth, height });
  });

  area.addEventListener("keydown", (event) => {
    const last = chart.data[0].length - 1;
    const at = plot?.cursor.idx ?? last + 1;
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (!plot || next === undefined || event.altKey) return;
    event.preventDefault();
    plot.setCursor({ left: plot.valToPos(chart.data[0][Math.min(Math.max(next, 0), last)], "x"), top: 1 });
  });
  area.addEventListener("blur", () => plot?.setCursor({ left: -10, top: -10 }));

  return {
    element: html("figure", {}, area, caption),
    draw() {
      const options = plotOptions(chart, (point) => (caption.textContent = point == null ? chart.caption : chart.describe(point)));
      plot = new uPlot({ ...options, width: area.clientWidth, height }, chart.data, area);
      resized.observe(area);
    },
    remove() {
      resized.disconnect();
      plot?.destroy();
    },
  };
}

/**
 * @param {Chart} chart
 * @param {(point: number | null | undefined) => void} chosen
 * @returns {Omit<import("uplot").Options, "width" | "height">}
 */
function plotOptions(chart, chosen) {
  // uPlot scales a font for the screen only if its size is a whole number.
  const axis = { stroke: colour("muted"), font: `11px ${getComputedStyle(document.body).fontFamily}`, ticks: { show: false }, gap: 7 };
  return {
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: { x: { range: chart.times }, y: { range: chart.values } },
    axes: [
      { ...axis, size: 24, space: 56, grid: { show: false }, values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => timeLabel(tick, step)) },
      { ...axis, size: 48, space: 26, grid: { stroke: "#14232e14", width: 1 }, values: (_plot, ticks) => ticks.map(compact) },
    ],
    series: [{}, ...chart.series],
    hooks: { ...chart.hooks, setCursor: [(plot) => chosen(plot.cursor.idx)] },
  };
}

/** @param {number} seconds @param {number} step */
function timeLabel(seconds, step) {
  const [, day, month, year, time] = new Date(seconds * 1000).toUTCString().split(" ");
  if (step >= 365 * daySeconds) return year;
  if (step >= 28 * daySeconds) return `${month} ${year}`;
  return seconds % daySeconds === 0 ? `${Number(day)} ${month}` : time.slice(0, 5);
}
