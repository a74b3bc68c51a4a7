// Says what the archive has of every view on one day, chosen by a click or in the date field.

/** @param {Data["archive"]} archive */
function startCoverage({ views, labels, narrowed }) {
  const table = one("#coverage", HTMLTableElement);
  const field = one("#day", HTMLInputElement);
  const first = Date.parse(field.min) / 1000;
  const length = (Date.parse(field.max) / 1000 - first) / daySeconds + 1;
  const heading = one("thead .span", HTMLElement, table);
  const title = heading.textContent;

  const rows = [...table.querySelectorAll("tr[data-view]")].map((row) => {
    const cell = one(".span", HTMLElement, row);
    const strip = one(".strip > svg", SVGElement, row);
    const view = row.getAttribute("data-view") ?? "";
    strip.addEventListener("click", (event) => {
      const box = strip.getBoundingClientRect();
      const day = Math.floor(((event.clientX - box.left) / box.width) * length);
      field.value = date(first + Math.min(Math.max(day, 0), length - 1) * daySeconds);
      show();
      if (event.target instanceof Element && event.target.matches(".lost")) showGap(view, Date.parse(field.value));
    });
    return { cell, strip, usual: [...cell.childNodes], days: views[view], line: svg("line", { class: "day", y2: "100%" }) };
  });

  function show() {
    const day = (Date.parse(field.value) / 1000 - first) / daySeconds;
    const chosen = !Number.isNaN(day);
    const drawn = day >= 0 && day < length;
    field.parentElement?.classList.toggle("in-use", chosen);
    heading.textContent = chosen ? `On ${field.value}` : title;
    for (const { cell, strip, usual, days, line } of rows) {
      line.remove();
      if (!chosen) {
        cell.replaceChildren(...usual);
        continue;
      }
      if (!drawn) {
        cell.replaceChildren(day < 0 && narrowed ? "before this report’s period" : labels.outside);
        continue;
      }
      let end = 0;
      const holding = days.find((stretch) => (end += stretch.length) > day)?.holding ?? "outside";
      cell.replaceChildren(holding === "lost" ? html("strong", {}, labels[holding]) : labels[holding]);
      const x = `${((day + 0.5) / length) * 100}%`;
      strip.append(filled(line, { x1: x, x2: x }, []));
    }
  }
  field.addEventListener("input", show);
}

/** Goes to the row of the view's gap that is nearest to a day. @param {string} view @param {number} day */
function showGap(view, day) {
  const distance = (/** @type {HTMLElement} */ { dataset }) => Math.max(Date.parse(dataset.from ?? "") - day, day - Date.parse(dataset.to ?? ""));
  const rows = [...document.querySelectorAll("#gaps tr")].filter((row) => row instanceof HTMLElement).filter((row) => row.dataset.of === view);
  const [nearest] = rows.sort((a, b) => distance(a) - distance(b));
  if (!nearest) return;
  location.hash = nearest.id;
  nearest.scrollIntoView();
}
