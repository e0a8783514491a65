// A library's history: its changes with their causes, diffs and outcomes, and the runs' scores.

const RUNS = new Map(DATA.runs.map((run) => [run.run, run]));
const CAUSE_LABELS = {
  init: "Began with the starter pool",
  import: "Imported",
  reflection: "Learned from a run",
  retirement: "Retired for its record",
  add: "Added by hand",
  edit: "Edited by hand",
  retire: "Retired by hand",
  merge: "Teams merged",
  rollback: "Rolled back",
  undo: "A run's lessons undone",
};
const ACTION_CHIPS = {
  create: ["new", "pass"],
  revise: ["revised", "library"],
  retire: ["retired", "fail"],
};
const STATUS_CHIPS = { pending: ["waits for approval", "warning"], rejected: ["rejected", "fail"] };
const OUTCOME_COLORS = { success: "pass", failure: "fail" };
const DIFF_CONTEXT_LINES = 2;
const MOVING_MEAN_WINDOW = 10; // In runs.

const renderItemLink = (id, ...text) =>
  el("a", { href: `#/${encodeURIComponent(id)}` }, text.length ? text : id);

function renderDiff(text) {
  const lines = text.split("\n"),
    parts = [];
  const isNearChange = (index) =>
    lines
      .slice(Math.max(0, index - DIFF_CONTEXT_LINES), index + DIFF_CONTEXT_LINES + 1)
      .some((line) => line[0] !== " ");
  lines.forEach((line, index) => {
    const tag = { "+": "ins", "-": "del" }[line[0]] ?? "span";
    if (isNearChange(index)) parts.push(el(tag, {}, `${line[0]} ${line.slice(1)}`));
    else if (index === 0 || isNearChange(index - 1)) parts.push(el("span", {}, "  ⋯"));
  });
  return el("pre", { class: "diff" }, parts);
}

function renderOutcomes(edit) {
  const formatScore = (when, score, runs) =>
    score != null && `${when} ${score.toFixed(2)} (${formatCount(runs, "run")})`;
  const scoreTexts = [
    formatScore("before", edit.score_before, edit.runs_before),
    formatScore("after", edit.score_after, edit.runs_after),
  ].filter(Boolean);
  return (
    scoreTexts.length > 0 &&
    el("span", { class: "muted end outcomes" }, `Mean score ${scoreTexts.join(", ")}`)
  );
}

const renderEdit = (edit) =>
  el(
    "div",
    { class: "edit" },
    el(
      "p",
      { class: "bar" },
      renderChip(...ACTION_CHIPS[edit.action]),
      edit.kind,
      ITEMS.has(edit.owner) ? renderItemLink(edit.owner, edit.item) : el("span", {}, edit.item),
      edit.version && el("span", { class: "muted" }, `version ${edit.version}`),
      renderOutcomes(edit),
    ),
    (edit.reason || edit.cites.length > 0) &&
      el(
        "p",
        {},
        edit.reason,
        edit.cites.length > 0 && el("span", { class: "muted" }, ` Cites ${edit.cites.join(", ")}.`),
      ),
    edit.diff && renderDiff(edit.diff),
  );

function renderChange(change) {
  const run = change.run_deleted ? undefined : RUNS.get(change.run);
  const outcome = change.outcome ?? run?.outcome;
  const metadata = [
    change.id,
    `${new Date(change.at).toISOString().slice(0, 16).replace("T", " ")} UTC`,
    change.model,
    change.cost && formatDollars(change.cost),
  ];
  return el(
    "article",
    { class: "change", tabindex: -1 },
    el(
      "p",
      { class: "bar" },
      el("strong", {}, CAUSE_LABELS[change.kind] ?? change.kind),
      change.status in STATUS_CHIPS && renderChip(...STATUS_CHIPS[change.status]),
      el("span", { class: "muted end" }, metadata.filter(Boolean).join(" · ")),
    ),
    change.run &&
      el(
        "p",
        { class: "bar cause" },
        el("code", {}, change.run),
        change.run_deleted && renderChip("run deleted"),
        outcome && renderChip(outcome, OUTCOME_COLORS[outcome]),
        run?.title && el("span", { class: "muted" }, run.title),
      ),
    change.edits.map(renderEdit),
    change.notes.map((note) => el("p", { class: "note" }, note)),
  );
}

/** Renders `changes`, newest first. */
function renderHistory(changes) {
  const parent = el("ul", { class: "history" });
  const moreButton = appendPaginated(
    parent,
    changes.toReversed(),
    (change) => el("li", {}, renderChange(change)),
    30,
  );
  // The button is hidden after the last page, so the focus moves to the first added entry.
  let firstAddedIndex = 0;
  moreButton.addEventListener(
    "click",
    () => {
      firstAddedIndex = parent.children.length;
    },
    { capture: true },
  );
  moreButton.addEventListener("click", () => parent.children[firstAddedIndex].firstChild.focus());
  return [parent, moreButton];
}

/**
 * Plots each run's score, the moving mean, and a vertical line after each run that caused a change.
 */
function renderScoreChart(runs, changes) {
  runs = runs.filter((run) => run.score != null);
  if (runs.length < 2) return [];
  const scores = runs.map((run) => run.score);
  const low = scores.reduce((a, b) => Math.min(a, b), 0),
    high = scores.reduce((a, b) => Math.max(a, b), 1);
  const width = Math.max(300, getElement("view").clientWidth - 38);
  const getX = (index) => 40 + ((width - 44) * (index + 0.5)) / runs.length;
  const getY = (score) => 82 - (72 * (score - low)) / (high - low);
  const computeMean = (values) => values.reduce((a, b) => a + b) / values.length;
  const means = scores.map((_, index) => [
    getX(index),
    getY(computeMean(scores.slice(Math.max(0, index + 1 - MOVING_MEAN_WINDOW), index + 1))),
  ]);
  const changeIndices = new Set(
    changes
      .filter((change) => change.revision && change.edits.length)
      .map((change) => runs.findLastIndex((run) => run.revision <= change.revision)),
  );
  const description = `The scores of ${formatCount(runs.length, "run")} that were learned from, in order`;
  return [
    createSvgElement(
      "svg",
      { class: "record", viewBox: `0 0 ${width} 92`, role: "img", "aria-label": description },
      [low, high].map((score) => [
        createSvgElement("line", { x1: 36, x2: width, y1: getY(score), y2: getY(score) }),
        createSvgElement(
          "text",
          { x: 30, y: getY(score) + 4, "text-anchor": "end" },
          formatCompact(score),
        ),
      ]),
      [...changeIndices]
        .filter((index) => index >= 0)
        .map((index) =>
          createSvgElement("line", {
            class: "changed",
            x1: getX(index + 0.5),
            x2: getX(index + 0.5),
            y1: 2,
            y2: 90,
          }),
        ),
      createSvgElement("polyline", { points: means.join(" ") }),
      runs.map((run, index) =>
        createSvgElement(
          "circle",
          {
            cx: getX(index),
            cy: getY(run.score),
            r: runs.length > 100 ? 2 : 3.5,
            colorName: OUTCOME_COLORS[run.outcome] ?? "unknown",
          },
          createSvgElement("title", {}, `${run.run}: ${run.score}`),
        ),
      ),
    ),
    renderMutedText(
      `${description}. The line is the mean of the last ${MOVING_MEAN_WINDOW}, and dashes mark changes.`,
    ),
  ];
}
