// Canvas rendering of the timeline. `view` is the Timeline, which supplies coordinates and
// highlights.

const { rows: ROWS, marks: MARKS, edges: EDGES, axis: AXIS } = DATA.timeline;
const BANDS = {
  tasks: ["Task activity", "task"],
  agents: ["Agents", "agent"],
  environment: ["Environment", "environment"],
};
const AXIS_HEIGHT = 28;
const MIN_LABELLED_ROW_HEIGHT = 26; // In pixels. Shorter rows cannot fit a label above a mark.
const MAX_VISIBLE_EDGES = 500; // Per kind. More edges would hide the marks.

// Color name, line width and opacity. Later kinds are painted over earlier ones.
const EDGE_STYLES = {
  effect: ["environment", 1, 0.2],
  action: ["task", 1, 0.24],
  about: ["unknown", 1, 0.55],
  message: ["send", 1.2, 0.7],
  lineage: ["task", 1.6, 0.8],
};

function paintEdge(context, view, [kind, from, to, inferred]) {
  const [a, b] = [MARKS[from], MARKS[to]];
  // A reply starts at the end of its call.
  const startX = kind === "message" && a.end <= b.x ? a.end : a.x;
  const [x0, y0, x1, y1] = [view.getX(startX), view.getY(a.row), view.getX(b.x), view.getY(b.row)];
  const direction = Math.sign(y1 - y0) || 1;
  context.setLineDash(inferred ? [4, 3] : []);
  context.beginPath();
  context.moveTo(x0, y0);
  if (kind === "message") {
    const tip = y1 - direction * (b.shape === "activation" ? view.getBarRadius(b.row) : 5);
    const middle = (y0 + tip) / 2;
    context.bezierCurveTo(x0, middle, x1, middle - direction * 6, x1, tip - direction * 4);
    context.stroke();
    context.beginPath();
    tracePolygon(context, x1, tip, 3, [
      [0, 0],
      [-1, -1.8 * direction],
      [1, -1.8 * direction],
    ]);
    return context.fill();
  }
  if (kind === "lineage" && y0 !== y1) {
    // The edge follows the source task's row, and turns at the time of the action.
    const cornerX = Math.max(x0, x1 - 26);
    context.lineTo(cornerX, y0);
    context.bezierCurveTo((cornerX + x1) / 2, y0, cornerX, y1, x1, y1);
  } else context.lineTo(x1, y1);
  context.stroke();
}

function paintEdges(context, view) {
  const inView = EDGES.filter(([, from, to]) => view.isVisible(MARKS[from], MARKS[to]));
  const byKind = Map.groupBy(inView, ([kind]) => kind);
  const isHighlighted = ([, from, to]) =>
    view.highlighted?.has(MARKS[from].item) && view.highlighted.has(MARKS[to].item);
  for (const [kind, [colorName, width, alpha]] of Object.entries(EDGE_STYLES)) {
    const edges = byKind.get(kind) ?? [];
    const limit = alpha < 0.5 ? MAX_VISIBLE_EDGES / 8 : MAX_VISIBLE_EDGES;
    context.strokeStyle = context.fillStyle = getColor(colorName);
    context.lineWidth = width;
    context.globalAlpha = alpha * (view.highlighted ? 0.25 : Math.min(1, 0.25 + 25 / edges.length));
    if (edges.length <= limit) for (const edge of edges) paintEdge(context, view, edge);
    const highlightedEdges = edges.filter(isHighlighted);
    context.lineWidth = width + 0.4;
    context.globalAlpha =
      Math.min(1, 2.5 * alpha) * Math.min(1, 0.3 + 30 / highlightedEdges.length);
    if (highlightedEdges.length <= MAX_VISIBLE_EDGES)
      for (const edge of highlightedEdges) paintEdge(context, view, edge);
  }
  context.setLineDash([]);
}

function paintRow(context, view, row, marks) {
  const [y, height] = [view.getY(row), view.heights[row]];
  const radius = Math.min(view.radius, height * 0.27);
  const getAlpha = (mark) => (!view.highlighted || view.highlighted.has(mark.item) ? 1 : 0.2);
  const bars = marks.filter((mark) => mark.shape === "activation");
  const points = marks.filter((mark) => mark.shape !== "activation");
  for (const mark of bars) {
    context.globalAlpha = getAlpha(mark);
    paintMark(context, mark, view.getX(mark.x), y, view.getBarRadius(row), view.getX(mark.end));
  }
  // Only one mark is painted per pixel. Highlighted marks, or else failures, are painted on top.
  let lastX = -Infinity;
  const overlapping = new Set(
    points.filter(
      (mark, index) =>
        mark.shape === "evidence" &&
        radius >= 3 &&
        view.getX(mark.x) - view.getX(points[index - 1]?.x) < 2 * radius,
    ),
  );
  const hasPriority = (mark) =>
    view.highlighted ? view.highlighted.has(mark.item) : mark.colorName === "fail";
  for (const mark of [
    ...points.filter((mark) => !hasPriority(mark)),
    ...points.filter(hasPriority),
  ]) {
    const [x, end] = [view.getX(mark.x), view.getX(mark.end ?? mark.x)];
    if (Math.abs(x - lastX) < 1 && end - x < 1 && !overlapping.has(mark)) continue;
    lastX = x;
    context.globalAlpha = getAlpha(mark);
    paintMark(context, mark, x, overlapping.has(mark) ? y + 1.5 * radius : y, radius, end);
  }
  if (height >= MIN_LABELLED_ROW_HEIGHT)
    paintLabels(context, view, points, y - view.getBarRadius(row) - 5, getAlpha);
}

/** Paints each label that fits before the next labelled mark. */
function paintLabels(context, view, marks, y, getAlpha) {
  const labelled = marks.filter((mark) => mark.label);
  Object.assign(context, {
    font: `10px ${FONT}`,
    strokeStyle: getColor("card"),
    lineWidth: 3,
    lineJoin: "round",
  });
  labelled.forEach((mark, index) => {
    const x = view.getX(mark.x) + 4;
    const next = labelled[index + 1];
    const availableWidth = Math.min((next ? view.getX(next.x) - 3 : view.width) - x, 320);
    if (
      availableWidth < 18 ||
      (availableWidth < 60 && context.measureText(mark.label).width > availableWidth)
    )
      return;
    const text = truncateToWidth(context, mark.label, availableWidth);
    context.globalAlpha = getAlpha(mark);
    context.strokeText(text, x, y); // The outline masks the edges behind the label.
    drawText(context, text, x, y, { size: 10 });
  });
}

function paintGutter(context, view) {
  for (const row of view.rows) {
    const { band, label, note, item } = ROWS[row];
    const size = Math.min(12, view.heights[row] - 2);
    const weight = item !== null && item === view.selected ? 700 : 400;
    context.font = `${weight} ${size}px ${FONT}`;
    const name = label.replace(/^https?:\/\/(www\.)?/, "");
    const text = truncateToWidth(
      context,
      name || note,
      view.gutter - 20,
      band === "environment" && name === label,
    );
    drawText(context, text, 12, view.getY(row), {
      colorName: label ? "text" : "muted",
      size,
      weight,
    });
  }
}

function paintBands(context, view) {
  for (const { band, top, bottom } of view.bands) {
    const [title, colorName] = BANDS[band];
    context.fillStyle = getColor(colorName);
    context.globalAlpha = 0.045;
    context.fillRect(0, top - view.top, view.width, bottom - top);
    context.globalAlpha = 1;
    context.fillRect(0, top - view.top, 3, bottom - top);
    drawText(context, title.toUpperCase(), 12, top - view.top + 13, {
      colorName,
      size: 10.5,
      weight: 700,
    });
  }
  context.fillStyle = getColor("line");
  for (const row of view.rows)
    context.fillRect(view.gutter, Math.round(view.getY(row)), view.width, 0.6);
}

function formatElapsedTime(seconds, digits) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const secondsText = (Math.floor((seconds % 60) * 10 ** digits) / 10 ** digits).toFixed(digits);
  const prefix = hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes;
  return `${prefix}:${secondsText.padStart(digits ? digits + 3 : 2, "0")}`;
}

function paintAxis(context, view) {
  context.fillStyle = getColor("card");
  context.fillRect(0, 0, view.width, AXIS_HEIGHT);
  drawText(context, AXIS.timed ? "Time since the start" : "Calls in order (no times)", 12, 14);
  const ticks = [];
  for (const [position, value] of AXIS.ticks) {
    const x = view.getX(position);
    if (x >= (ticks.at(-1)?.[0] ?? view.gutter - 90) + 90 && x < view.width - 24)
      ticks.push([x, value]);
  }
  const step = (ticks.at(-1)?.[1] - ticks[0]?.[1]) / ticks.length;
  const digits = step < 0.2 ? 3 : step < 3 ? 1 : 0;
  for (const [x, value] of ticks) {
    drawText(context, AXIS.timed ? formatElapsedTime(value, digits) : formatNumber(value), x, 13, {
      align: "center",
    });
    context.fillRect(x - 0.5, AXIS_HEIGHT - 6, 1, 6);
  }
}

/** Paints axis breaks and phase boundaries, each labelled in a band's heading if the label fits. */
function paintDividers(context, view) {
  const phases = DATA.routing.views.slice(1).map(({ x }, n) => [x, x, `phase ${n + 1}`]);
  const breaks = AXIS.breaks.map(([start, end, seconds]) => [
    start,
    end,
    `${formatDuration(seconds)} gap`,
  ]);
  for (const [dividers, colorName, alpha, band] of [
    [breaks, "muted", 0.2, 0],
    [phases, "agent", 0.5, 1],
  ]) {
    const top = view.bands[band].top - view.top;
    let nextFreeX = view.gutter;
    for (const [start, end, text] of dividers) {
      const x = view.getX((start + end) / 2);
      const width = Math.max(1, Math.min(view.getX(end) - view.getX(start) - 10, 8));
      context.globalAlpha = alpha;
      context.fillStyle = getColor(colorName);
      context.fillRect(x - width / 2, 0, width, view.height);
      context.globalAlpha = 1;
      if (x < nextFreeX || x > view.width - 60) continue;
      drawText(context, text, x + 7, top + 10, { colorName, size: 10 });
      nextFreeX = x + context.measureText(text).width + 14;
    }
  }
}

function paintTimeline(canvas, view) {
  const context = prepareCanvas(canvas, view.width, view.height);
  paintBands(context, view);
  paintGutter(context, view);
  context.save();
  context.beginPath();
  context.rect(view.gutter, 0, view.width, view.height);
  context.clip();
  paintDividers(context, view);
  paintEdges(context, view);
  for (const row of view.rows) paintRow(context, view, row, view.getVisibleMarks(row));
  if (view.cursor) {
    const { x, end, row } = view.cursor;
    const radius = Math.min(view.heights[row] / 2, 10);
    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.strokeStyle = getColor("text");
    context.beginPath();
    context.roundRect(
      view.getX(x) - radius,
      view.getY(row) - radius,
      view.getX(end ?? x) - view.getX(x) + 2 * radius,
      2 * radius,
      radius,
    );
    context.stroke();
  }
  context.restore();
  paintAxis(context, view);
}
