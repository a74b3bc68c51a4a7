// Starts each part that has data.
{
  /** @type {Data} */
  const { now, archive, checks, loads, lineage } = JSON.parse(one("#data", HTMLScriptElement).text);
  document.documentElement.classList.add("running");
  if (Object.keys(archive.views).length) startCoverage(archive);
  if (checks.rules) startChecks(checks.rules, checks.windows ?? [], now, !!lineage.objects);
  if (loads.loads && loads.windows) startLoads(loads.loads, loads.windows, now);
  if (lineage.objects) startLineage(lineage.objects, lineage.edges ?? [], checks.rules ?? []);

  // Not every browser unfolds the table that a link leads into.
  addEventListener("hashchange", () => {
    const target = document.getElementById(location.hash.slice(1));
    target?.closest("details")?.setAttribute("open", "");
    target?.scrollIntoView();
  });

  // Paper cannot be unfolded.
  addEventListener("beforeprint", () => {
    const folded = [...document.querySelectorAll("section > details:not([open])")];
    folded.forEach((details) => details.setAttribute("open", ""));
    addEventListener("afterprint", () => folded.forEach((details) => details.removeAttribute("open")), { once: true });
  });
}
