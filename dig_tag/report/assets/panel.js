// The side panel, which shows the findings, the search results, or the selected item.

const LABEL_STYLES = {
  Run: ["Run", "outside"],
  Agent: ["Agent", "agent"],
  Activation: ["Activation", "agent"],
  Call: ["Call", "agent"],
  Event: ["Event", "outside"],
  Task: ["Task", "task"],
  TaskVersion: ["Task version", "task"],
  TaskAction: ["Task action", "task"],
  Evidence: ["Evidence", "unknown"],
  Resource: ["Resource", "environment"],
};
const SEVERITY_COLORS = { error: "fail", warning: "warning", info: "unknown" };
const FIELD_FORMATTERS = {
  at: (text) => text.replace("T", " ").replace("Z", " UTC"),
  duration: formatDuration,
  cost: formatDollars,
  tokens_in: formatNumber,
  tokens_out: formatNumber,
  tokens_cached: formatNumber,
};

function getColorName(item) {
  const { label, fields } = ITEMS[item];
  if (label === "Call") return fields.failed ? "fail" : fields.kind;
  return (label === "Evidence" && fields.verdict) || LABEL_STYLES[label][1];
}

const isInferred = (item) =>
  [item, ...getPredecessors("PRODUCED", item)].some((candidate) => ITEMS[candidate].inferred);

/** Returns a short text that distinguishes `item` from other items with the same name. */
function getQualifier(item) {
  const { label, id, fields } = ITEMS[item];
  if (label === "Evidence")
    return `on ${getQualifier(getSuccessors("ABOUT", item)[0]) || "the run"}`;
  if (label === "Call" || label === "Event") return ITEMS[getAgent(item)]?.name ?? fields.origin;
  if (label === "TaskVersion") return id.length > 8 ? `version ${fields.version}` : id;
  return label === "Activation" ? id : "";
}

const renderItemLink = (item) =>
  el(
    "button",
    {
      class: isInferred(item) ? "item inferred" : "item",
      colorName: getColorName(item),
      title: ITEMS[item].name,
      onclick: () => revealItem(item),
    },
    el("span", {}, ITEMS[item].name || ITEMS[item].id),
    el("span", { class: "muted" }, getQualifier(item)),
  );

const renderGroup = (title, items, initialCount) =>
  items.length > 0 && [
    el("h3", {}, items.length > 1 ? `${title} · ${formatNumber(items.length)}` : title),
    list(items, renderItemLink, initialCount),
  ];

const renderTexts = (pairs) =>
  renderDefinitionList(
    pairs.map(([name, text]) => [name, el("pre", {}, text)]),
    "texts",
  );

const renderHeading = (kind, colorName, title) => [
  el(
    "div",
    { class: "bar" },
    el("span", { class: "eyebrow", colorName }, kind),
    el("button", { class: "button close", onclick: clearSelection }, "Clear"),
  ),
  el("h2", {}, title),
];

function renderItemDetails(item, related) {
  const { label, id, name, fields, flags = [] } = ITEMS[item];
  const agent =
    ITEMS[getAgent(getPredecessors("PERFORMED", getPredecessors("PRODUCED", item))[0] ?? item)];
  const formattedFields = Object.entries(fields).map(([field, value]) => [
    field.replace("_", " "),
    (FIELD_FORMATTERS[field] ?? String)(value),
  ]);
  const renderEvents = (title, events) =>
    events.map((event) => [el("h3", {}, title), renderTexts(ITEMS[event].texts)]);
  return [
    renderHeading(LABEL_STYLES[label][0], getColorName(item), name || id),
    el(
      "div",
      { class: "bar" },
      agent && renderChip(agent.name, "agent"),
      isInferred(item) && renderChip("inferred, not declared"),
      flags.map((flag) => renderChip(flag, "warning")),
    ),
    renderTexts(ITEMS[item].texts),
    renderEvents("Returned", getSuccessors("RETURNED", item)),
    renderEvents(
      "Sent",
      getSuccessors("SENT", item).filter((event) => getPredecessors("RETURNED", event)[0] !== item),
    ),
    Object.entries(related).map(([title, items]) => renderGroup(title, items, 5)),
    el("h3", {}, "Record"),
    renderDefinitionList([["id", id], ...formattedFields], "fields"),
  ];
}

const formatFindingTitle = ({ kind, severity }) => `${severity} · ${kind.replaceAll("_", " ")}`;

const renderFindingDetails = (finding) => [
  renderHeading(formatFindingTitle(finding), SEVERITY_COLORS[finding.severity], finding.message),
  renderGroup("Concerns", finding.items, 20),
];

function renderOverview() {
  const renderFindingCard = (finding) =>
    el(
      "button",
      {
        class: "finding",
        colorName: SEVERITY_COLORS[finding.severity],
        onclick: () => selectFinding(finding),
      },
      el("span", { class: "eyebrow" }, formatFindingTitle(finding)),
      finding.message,
    );
  const { flags = [] } = ITEMS[0];
  const versions = filterByLabel("TaskVersion", [...ITEMS.keys()]);
  const frontier = versions.filter((item) => ITEMS[item].fields.frontier);
  const getX = (item) => timeline.marksByItem.get(item)[0].x;
  return [
    el(
      "h2",
      {},
      DATA.findings.length ? formatCount(DATA.findings.length, "finding") : "No findings",
    ),
    list(DATA.findings, renderFindingCard, 4),
    renderGroup(
      "Latest versions",
      frontier.sort((a, b) => getX(b) - getX(a)),
    ),
    flags.length > 0 && [el("h3", {}, "Oddities in the source"), list(flags, renderMutedText, 3)],
    el("h3", {}, "How to read this"),
    renderMutedText(
      "Select a version to see its lineage, the call that made it, that call's inputs and " +
        "its evidence. Select anything else to see what it holds.",
    ),
  ];
}

const renderSearchResults = (text, items) => [
  renderHeading(
    "Search",
    "muted",
    `${formatCount(items.length, "match", "matches")} for “${text}”`,
  ),
  list(items, renderItemLink, 30),
];
