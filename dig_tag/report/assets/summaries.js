// The sections below the timeline: the topology, the routing matrix and the costs.

const { agents: AGENTS, views: VIEWS } = DATA.routing;

const getAgentName = (agent) => ITEMS[AGENTS[agent].item].name;
const getShortName = (agent) => getAgentName(agent).replace(/^(.{11}).{2,}(.{10})$/u, "$1…$2");
const formatEdgeTitle = ([from, to, count, share]) =>
  `${getAgentName(from)} → ${getAgentName(to)}: ${formatNumber(count)}, ` +
  `${Math.round(share * 100)}% of what ${getAgentName(from)} sent`;

function renderTopology(edges) {
  const isLargeTeam = AGENTS.length > 14;
  const [ringRadius, nodeRadius] = isLargeTeam ? [230, 6] : [AGENTS.length > 2 ? 150 : 90, 11];
  const getPosition = (agent) =>
    AGENTS[agent].position.map((coordinate) => coordinate * ringRadius);
  const isHub = (agent) => getPosition(agent).every((coordinate) => !coordinate);
  const getRadius = (agent) =>
    isHub(agent) ? Math.max(24, getShortName(agent).length * 3.5 + 8) : nodeRadius;
  const maxCount = Math.max(...edges.map(([, , count]) => count));

  function renderArrow(edge) {
    const [from, to, count] = edge;
    const [[x0, y0], [x1, y1]] = [getPosition(from), getPosition(to)];
    // The arrow curves to one side, so that the two directions of a pair do not overlap.
    const curvature = isLargeTeam ? 0.03 : 0.14;
    const [cx, cy] = [(x0 + x1) / 2 + (y1 - y0) * curvature, (y0 + y1) / 2 - (x1 - x0) * curvature];
    const endOffset = (getRadius(to) + 3) / Math.hypot(x1 - cx, y1 - cy);
    const isLoop = from === to;
    const d = isLoop
      ? `M${x0 - 5},${y0 - getRadius(from)} c-24,-38 34,-38 11,-2`
      : `M${x0},${y0} Q${cx},${cy} ${x1 + (cx - x1) * endOffset},${y1 + (cy - y1) * endOffset}`;
    const t = isHub(from) ? 0.62 : 0.38;
    const interpolateBezier = (a, c, b) => (1 - t) ** 2 * a + 2 * t * (1 - t) * c + t ** 2 * b;
    const label = isLoop
      ? [x0, y0 - getRadius(from) - 28]
      : [interpolateBezier(x0, cx, x1), interpolateBezier(y0, cy, y1)];
    const width = isLargeTeam ? 0.6 + count / maxCount : 1 + (2 * count) / maxCount;
    return [
      createSvgElement(
        "path",
        { d, "stroke-width": width, "marker-end": "url(#head)" },
        createSvgElement("title", {}, formatEdgeTitle(edge)),
      ),
      edges.length <= 20 &&
        createSvgElement("text", { class: "count", x: label[0], y: label[1] }, formatNumber(count)),
    ];
  }

  function renderNode({ item }, agent) {
    const [x, y] = getPosition(agent);
    const rotationDegrees = (Math.atan2(y, x) * 180) / Math.PI + (x < 0 ? 180 : 0);
    const isLabelBeside = (x || y) && (isLargeTeam || Math.abs(x) > ringRadius / 4);
    const label = isLabelBeside
      ? {
          x: (x < 0 ? -1 : 1) * (nodeRadius + 5),
          "text-anchor": x < 0 ? "end" : "start",
          transform: `rotate(${isLargeTeam ? rotationDegrees : 0})`,
        }
      : { y: Math.sign(y) * (nodeRadius + 11), "text-anchor": "middle" };
    return createSvgElement(
      "g",
      { transform: `translate(${x},${y})`, onclick: () => revealItem(item) },
      createSvgElement("title", {}, getAgentName(agent)),
      createSvgElement("circle", { r: getRadius(agent), class: isHub(agent) ? "hub" : "" }),
      createSvgElement("text", label, getShortName(agent)),
    );
  }

  const maxNameLength = Math.max(...AGENTS.map((_, agent) => getShortName(agent).length));
  const width = Math.max(340, ringRadius + 20 + maxNameLength * 7);
  const height = isLargeTeam
    ? ringRadius + 20 + maxNameLength * 7
    : Math.max(...AGENTS.map(({ position }) => Math.abs(position[1]))) * ringRadius + 50;
  const markerAttributes = {
    id: "head",
    viewBox: "0 0 10 10",
    refX: 8,
    refY: 5,
    orient: "auto",
    markerUnits: "userSpaceOnUse",
  };
  return createSvgElement(
    "svg",
    {
      viewBox: `${-width} ${-height} ${2 * width} ${2 * height}`,
      role: "img",
      "aria-label": "Topology. The table beside it has the same numbers.",
    },
    createSvgElement(
      "marker",
      {
        ...markerAttributes,
        markerWidth: isLargeTeam ? 6 : 10,
        markerHeight: isLargeTeam ? 6 : 10,
      },
      createSvgElement("path", { d: "M0,0L10,5L0,10z" }),
    ),
    edges.map(renderArrow),
    AGENTS.map(renderNode),
  );
}

function renderMatrix(edges) {
  const cells = new Map(edges.map((edge) => [`${edge[0]} ${edge[1]}`, edge]));
  const agents = [...AGENTS.keys()];
  const renderCell = (edge) =>
    edge
      ? el("td", { title: formatEdgeTitle(edge), "--share": edge[3] }, formatCompact(edge[2]))
      : el("td");
  return el(
    "table",
    { class: agents.length > 14 ? "dense" : "" },
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        el("th"),
        agents.map((to) => el("th", { scope: "col" }, el("span", {}, getShortName(to)))),
      ),
    ),
    el(
      "tbody",
      {},
      agents.map((from) =>
        el(
          "tr",
          {},
          el("th", { scope: "row" }, getShortName(from)),
          agents.map((to) => renderCell(cells.get(`${from} ${to}`))),
        ),
      ),
    ),
  );
}

function showRouting() {
  if (!VIEWS.length) return setContent("routing-note", "No agent sent anything to another.");
  const buttons = VIEWS.map((_, index) =>
    el(
      "button",
      { class: "button", onclick: () => selectView(index) },
      index ? `Phase ${index}` : "Whole run",
    ),
  );

  function selectView(index) {
    const { start, steps, pattern, edges } = VIEWS[index];
    const { omitted_count: omittedCount } = DATA.routing;
    buttons.forEach((button, buttonIndex) =>
      button.setAttribute("aria-pressed", buttonIndex === index),
    );
    setContent(
      "routing-note",
      formatCount(steps, "delivery", "deliveries"),
      index
        ? `, steps ${formatNumber(start)} to ${formatNumber(start + steps - 1)}.`
        : ` in ${formatCount(VIEWS.length - 1 || 1, "phase")}.`,
      pattern && ` Pattern: ${pattern}.`,
      omittedCount > 0 &&
        ` The ${formatNumber(omittedCount)} agents with the least traffic are left out.`,
    );
    setContent("topology", renderTopology(edges));
    setContent(
      "matrix",
      renderMatrix(edges),
      renderMutedText("Rows send to columns. Shade is the share of the row's deliveries."),
    );
  }

  if (VIEWS.length > 1) setContent("phases", buttons);
  selectView(0);
}

function showCosts(groupBy) {
  const rows = DATA.costs[groupBy];
  const countTokens = (row) => row.tokens_in + row.tokens_out;
  const [hasCosts, hasTokens] = [rows.some((row) => row.cost), rows.some(countTokens)];
  const getBarValue = (row) =>
    hasCosts ? (row.cost ?? 0) : hasTokens ? countTokens(row) : row.calls;
  const columns = [
    [
      "",
      (row) =>
        row.item === null
          ? el("span", { class: "muted" }, row.id ?? `no ${groupBy}`)
          : renderItemLink(row.item),
    ],
    [
      "",
      (row) =>
        el("span", {
          class: "share",
          colorName: groupBy,
          "--share": getBarValue(row) / getBarValue(rows[0]) || 0,
        }),
    ],
    ["Calls", (row) => formatNumber(row.calls)],
    hasTokens && ["Tokens in", (row) => formatCompact(row.tokens_in)],
    hasTokens && ["Tokens out", (row) => formatCompact(row.tokens_out)],
    hasCosts && ["Cost", (row) => (row.cost === null ? "–" : formatDollars(row.cost))],
  ].filter(Boolean);
  setContent(
    `cost-by-${groupBy}`,
    !hasCosts &&
      renderMutedText(
        hasTokens
          ? "The source gives no prices, so bars show tokens."
          : "The source gives no usage, so bars show calls.",
      ),
    table(
      columns.map(([title]) => title),
      rows,
      (row) => columns.map(([, renderCell]) => renderCell(row)),
    ),
  );
}
