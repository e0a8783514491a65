// The library page: navigation on the left, and one team, one agent or the overview on the right.

const ITEMS = new Map(DATA.items.map((item) => [item.id, item]));
const CHILD_ITEMS = Map.groupBy(DATA.items, (item) => item.body.team ?? item.body.agent);
const CHANGES_BY_OWNER = Map.groupBy(
  DATA.changes.flatMap((change) =>
    [...Map.groupBy(change.edits, (edit) => edit.owner)].map(([owner, edits]) => ({
      ...change,
      owner,
      edits,
    })),
  ),
  (change) => change.owner,
);
const PENDING_CHANGES = DATA.changes.filter((change) => change.status === "pending");

const isActive = (item) => item.status === "active";
const filterByKind = (kind) => DATA.items.filter((item) => item.kind === kind);
const sortActiveFirst = (items) =>
  items.toSorted((a, b) => isActive(b) - isActive(a) || a.id.localeCompare(b.id));
const renderCard = (...children) => el("section", { class: "card" }, children);
const renderFullText = (item) =>
  el("details", {}, el("summary", {}, "Full text"), el("pre", {}, item.text));

const renderStatus = (item) => [
  !isActive(item) && renderChip("retired", "fail"),
  el(
    "span",
    { class: "muted end" },
    `version ${item.version} · ${formatCount(item.runs, "run")}${item.runs ? `, ${formatNumber(item.failures)} failed` : ""}`,
  ),
];

const renderChildItem = (item) => [
  el(
    "p",
    { class: "bar" },
    el("strong", { class: item.status }, item.id.slice(item.id.indexOf("/") + 1)),
    item.kind === "rule" && renderChip(`${item.body.sender} → ${item.body.recipient}`, "agent"),
    renderStatus(item),
  ),
  el("p", {}, item.body.instruction ?? item.body.description),
  renderFullText(item),
];

function renderItemView(item) {
  const changes = CHANGES_BY_OWNER.get(item.id) ?? [],
    children = sortActiveFirst(CHILD_ITEMS.get(item.id) ?? []);
  const [relation, related] =
    item.kind === "team"
      ? ["Members", item.body.members]
      : [
          "Teams",
          filterByKind("team")
            .filter((team) => isActive(team) && team.body.members.includes(item.id))
            .map((team) => team.id),
        ];
  return [
    renderCard(
      el(
        "div",
        { class: "bar" },
        el("h2", { class: "name" }, item.id),
        renderChip(item.kind, "library"),
        renderStatus(item),
      ),
      el("p", {}, item.body.description),
      related.length > 0 &&
        el(
          "p",
          {},
          `${relation}: `,
          related.map((id, index) => [index > 0 && ", ", renderItemLink(id)]),
        ),
      item.kind === "agent" && renderFullText(item),
      renderScoreChart(
        DATA.runs.filter((run) => run.used.includes(item.id)),
        changes,
      ),
      children.length > 0 && [
        el("h3", {}, item.kind === "team" ? "Rules" : "Skills"),
        el(
          "ul",
          { class: "parts" },
          children.map((child) => el("li", {}, renderChildItem(child))),
        ),
      ],
    ),
    renderCard(el("h2", {}, "History"), renderHistory(changes)),
  ];
}

function renderOverview() {
  const teams = sortActiveFirst(filterByKind("team"));
  const getCells = (team) => [
    renderItemLink(team.id, el("span", { class: team.status }, team.id)),
    team.body.members.length,
    (CHILD_ITEMS.get(team.id) ?? []).filter(isActive).length,
    CHANGES_BY_OWNER.get(team.id)?.length ?? 0,
    formatNumber(team.runs),
    formatNumber(team.failures),
  ];
  return [
    renderCard(
      el("h2", { class: "name" }, "Overview"),
      renderScoreChart(DATA.runs, DATA.changes),
      teams.length
        ? table(["Team", "Members", "Rules", "Changes", "Runs", "Failed"], teams, getCells)
        : renderMutedText("No team has formed yet."),
    ),
    PENDING_CHANGES.length > 0 &&
      renderCard(el("h2", {}, "Waiting for approval"), renderHistory(PENDING_CHANGES)),
    renderCard(
      el("h2", {}, "All changes"),
      renderHistory(DATA.changes.filter((change) => change.status !== "pending")),
    ),
  ];
}

const getSelectedItem = () =>
  DATA.items.find((item) => location.hash === renderItemLink(item.id).hash);

function showView() {
  const item = getSelectedItem();
  setContent("view", item ? renderItemView(item) : renderOverview());
  markCurrent(item);
}

function markCurrent(item) {
  const hash = renderItemLink(item?.id ?? "").hash;
  for (const entry of getElement("contents").querySelectorAll("a"))
    entry.ariaCurrent = entry.hash === hash;
}

/** Lists the teams and agents whose id, or whose own or children's history, matches the search. */
function showContents() {
  const query = getElement("search").value.trim().toLowerCase();
  const getSearchTexts = (item) => [
    item.id,
    ...(CHANGES_BY_OWNER.get(item.id) ?? []).flatMap((change) => [
      change.run ?? "",
      ...change.edits.flatMap((edit) => [edit.item, edit.reason, edit.diff]),
    ]),
  ];
  const matchesQuery = (item) =>
    getSearchTexts(item).some((text) => text.toLowerCase().includes(query));
  const createEntryRenderer = (childKind) => (item) => {
    const count = (CHILD_ITEMS.get(item.id) ?? []).filter(isActive).length;
    const qualifier = isActive(item) ? count > 0 && formatCount(count, childKind) : "retired";
    return el(
      "li",
      {},
      renderItemLink(
        item.id,
        el("span", { class: item.status }, item.id),
        el("span", { class: "muted" }, qualifier),
      ),
    );
  };
  const groups = [
    ["Teams", "team", "rule"],
    ["Agents", "agent", "skill"],
  ].flatMap(([heading, kind, childKind]) => {
    const items = sortActiveFirst(filterByKind(kind).filter(matchesQuery));
    return items.length
      ? [el("h3", {}, heading), el("ul", {}, items.map(createEntryRenderer(childKind)))]
      : [];
  });
  setContent(
    "contents",
    !query && renderItemLink("", "Overview"),
    groups.length ? groups : renderMutedText("Nothing matches."),
  );
  markCurrent(getSelectedItem());
}

function handleKeyDown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const search = getElement("search"),
    focusTargets = [search, ...getElement("contents").querySelectorAll("a")];
  const index = focusTargets.indexOf(event.target),
    step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && index !== 0) search.focus();
  else if (event.key === "Enter" && index === 0) focusTargets[1]?.click();
  else if (event.key === "Escape" && index < 0)
    (focusTargets.find((target) => target.ariaCurrent === "true") ?? search).focus();
  else if (step && index >= 0) focusTargets[index + step]?.focus();
  else return;
  event.preventDefault();
}

setContent("title", DATA.library.name);
setContent(
  "about",
  el("span", {}, `revision ${DATA.library.revision}`),
  DATA.snapshots.map(([name, revision]) => el("span", {}, `snapshot ${name} at ${revision}`)),
  DATA.library.frozen && renderChip("frozen"),
  PENDING_CHANGES.length > 0 &&
    renderChip(`${formatCount(PENDING_CHANGES.length, "change")} waiting`, "warning"),
);
setContent(
  "stats",
  renderDefinitionList(
    [
      ...["team", "rule", "skill", "agent"].map((kind) => {
        const count = filterByKind(kind).filter(isActive).length;
        return [count === 1 ? kind : `${kind}s`, formatNumber(count)];
      }),
      [`${DATA.reflected === 1 ? "run" : "runs"} reflected on`, formatNumber(DATA.reflected)],
    ],
    "stats",
  ),
);
getElement("search").addEventListener("input", showContents);
addEventListener("keydown", handleKeyDown);
addEventListener("hashchange", () => {
  showView();
  scrollTo(0, 0);
  getElement("view").focus({ preventScroll: true });
});
showContents();
showView();
