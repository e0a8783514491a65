// The run page's entry point, with the handlers for selection and search.

const timeline = new Timeline(selectItem);

function showPanel(content, announcement) {
  const hadFocus = getElement("panel").contains(document.activeElement);
  setContent("panel", content);
  setContent("announcement", announcement);
  getElement("panel").scrollTop = 0;
  if (hadFocus) getElement("panel").focus({ preventScroll: true });
}

function selectItem(item, mark) {
  if (item === null) return clearSelection();
  const { label, name } = ITEMS[item];
  const related = RELATED_GROUP_GETTERS[label](item);
  // Later versions are listed but not highlighted, so that the highlight shows only a version's
  // origin.
  const { Became, ...highlighted } = related;
  timeline.highlightItems([item, ...Object.values(highlighted).flat()], item, mark);
  showPanel(renderItemDetails(item, related), `${LABEL_STYLES[label][0]}: ${name}`);
}

function revealItem(item) {
  selectItem(item);
  getElement("stage").scrollIntoView({ block: "nearest" });
}

function selectFinding(finding) {
  timeline.highlightItems(finding.items);
  showPanel(renderFindingDetails(finding), finding.message);
}

function runSearch() {
  const text = getElement("search").value.trim();
  if (!text) return clearSelection();
  const matches = searchItems(text);
  timeline.highlightItems(matches);
  showPanel(renderSearchResults(text, matches), formatCount(matches.length, "match", "matches"));
}

function clearSelection() {
  getElement("search").value = "";
  timeline.highlightItems(null);
  showPanel(renderOverview(), "");
}

function showHeader() {
  const { run } = DATA;
  const { at, duration: seconds } = ITEMS[0].fields;
  const tokens = run.tokens_in + run.tokens_out;
  setContent("title", run.title);
  setContent(
    "about",
    [run.run, run.format, run.project, at && `${at.slice(0, 16).replace("T", " ")} UTC`].map(
      (text) => text && el("span", {}, text),
    ),
    run.status === "live" && renderChip("still running", "warning"),
    run.outcome && renderChip(`outcome: ${run.outcome}`),
    run.tags.map((tag) => renderChip(tag, "agent")),
  );
  setContent(
    "stats",
    renderDefinitionList(
      [
        ...["agents", "activations", "calls", "versions", "evidence"].map((name) => [
          name,
          formatNumber(run[name]),
        ]),
        tokens && ["tokens", formatCompact(tokens)],
        run.cost && ["cost", formatDollars(run.cost)],
        seconds && ["elapsed", formatDuration(seconds)],
      ].filter(Boolean),
      "stats",
    ),
  );
}

getElement("search").addEventListener("input", runSearch);
getElement("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.value.trim()) return;
  runSearch();
  getElement("panel").querySelector(".item")?.focus();
  event.preventDefault();
});
getElement("zoom-in").addEventListener("click", () => timeline.zoomBy(2));
getElement("zoom-out").addEventListener("click", () => timeline.zoomBy(0.5));
getElement("zoom-fit").addEventListener("click", () => timeline.zoomBy(0));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") clearSelection();
  if (event.key === "/" && event.target !== getElement("search")) {
    event.preventDefault();
    getElement("search").focus();
  }
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  colorCache.clear();
  paintLegend();
  timeline.scheduleRedraw();
});

showHeader();
paintLegend();
clearSelection();
showRouting();
showCosts("agent");
showCosts("task");
