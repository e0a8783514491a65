// Canvas helpers, the shapes of marks, and the legend.

const colorCache = new Map();

function getColor(colorName) {
  if (!colorCache.has(colorName)) {
    colorCache.set(colorName, getComputedStyle(document.body).getPropertyValue(`--${colorName}`));
  }
  return colorCache.get(colorName);
}

/** Sizes `canvas` for the device pixel ratio, and returns its 2D context. */
function prepareCanvas(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return context;
}

const FONT = getComputedStyle(document.body).fontFamily;

function drawText(
  context,
  text,
  x,
  y,
  { colorName = "muted", size = 11, weight = 400, align = "left" } = {},
) {
  context.font = `${weight} ${size}px ${FONT}`;
  context.fillStyle = getColor(colorName);
  context.textAlign = align;
  context.fillText(text, x, y);
}

/**
 * Truncates `text` to `width` pixels. `keepEnd` removes the start instead, as suits a file path.
 */
function truncateToWidth(context, text, width, keepEnd = false) {
  if (context.measureText(text).width <= width) return text;
  const truncateTo = (n) => (keepEnd ? `…${text.slice(-n)}` : `${text.slice(0, n).trimEnd()}…`);
  let length = Math.min(text.length, Math.floor(width / 4));
  while (length > 1 && context.measureText(truncateTo(length)).width > width) length--;
  return truncateTo(length);
}

function tracePolygon(context, x, y, radius, corners) {
  for (const [dx, dy] of corners) context.lineTo(x + dx * radius, y + dy * radius);
  context.closePath();
}

// By shape, a function that traces its outline around (x, y). An activation extends to `end`.
const SHAPES = {
  version: (context, x, y, radius) => context.arc(x, y, radius, 0, 7),
  latest: (context, x, y, radius) => context.arc(x, y, radius, 0, 7),
  close: (context, x, y, radius) =>
    context.rect(x - radius * 0.35, y - radius * 1.2, radius * 0.7, radius * 2.4),
  evidence: (context, x, y, radius) =>
    context.roundRect(x - radius * 1.2, y - radius * 1.2, radius * 2.4, radius * 2.4, radius / 2),
  input: (context, x, y, radius) =>
    tracePolygon(context, x, y, radius * 1.25, [
      [0, -1],
      [1, 0],
      [0, 1],
      [-1, 0],
    ]),
  activation: (context, x, y, radius, end) =>
    context.roundRect(x - 1, y - radius, end - x + 2, 2 * radius, 4),
  call: (context, x, y, radius) =>
    context.roundRect(x - radius * 0.6, y - radius, radius * 1.2, 2 * radius, radius / 2.5),
  unread: (context, x, y, radius) => {
    for (const side of [-0.7, 0.7]) {
      context.moveTo(x - radius * 0.7, y + side * radius);
      context.lineTo(x + radius * 0.7, y - side * radius);
    }
  },
  read: (context, x, y, radius) =>
    tracePolygon(context, x, y, radius, [
      [0, -0.9],
      [0.9, 0.7],
      [-0.9, 0.7],
    ]),
  wrote: (context, x, y, radius) =>
    context.rect(x - radius * 0.85, y - radius * 0.85, radius * 1.7, radius * 1.7),
  use: (context, x, y, radius) => context.arc(x, y, radius * 0.65, 0, 7),
};

const GLYPHS = {
  pass: [
    [-0.6, 0, -0.15, 0.5],
    [-0.15, 0.5, 0.6, -0.5],
  ],
  fail: [
    [-0.5, -0.5, 0.5, 0.5],
    [-0.5, 0.5, 0.5, -0.5],
  ],
  unknown: [[-0.5, 0, 0.5, 0]],
};

/** Paints a declared mark solid, and an inferred mark hollow or with a dashed outline. */
function paintMark(context, mark, x, y, radius, end = x) {
  const [colorName, alpha] = [getColor(mark.colorName), context.globalAlpha];
  context.beginPath();
  SHAPES[mark.shape](context, x, y, radius, end);
  context.lineWidth = mark.shape === "activation" || radius < 3 ? 1 : 1.4;
  context.strokeStyle = context.fillStyle = colorName;
  if (mark.shape === "activation") {
    const isNarrow = end - x < 5;
    context.globalAlpha = alpha * (isNarrow ? 0.45 : 0.13);
    context.fill();
    context.globalAlpha = alpha * (isNarrow ? 0 : 0.55);
    context.setLineDash(mark.inferred ? [3, 2] : []);
    context.stroke();
    context.setLineDash([]);
    context.globalAlpha = alpha;
    return;
  }
  if (end > x + radius) context.fillRect(x, y - 0.75, end - x, 1.5); // The call's duration.
  if (mark.inferred) context.fillStyle = getColor("card");
  context.fill();
  if (mark.inferred || mark.shape === "unread") context.stroke();
  if (radius < 3) return;
  context.beginPath();
  if (mark.shape === "latest") context.arc(x, y, radius + 2.5, 0, 7);
  if (mark.shape === "evidence") {
    if (!mark.inferred) context.strokeStyle = getColor("card");
    for (const [x0, y0, x1, y1] of GLYPHS[mark.colorName]) {
      context.moveTo(x + x0 * radius, y + y0 * radius);
      context.lineTo(x + x1 * radius, y + y1 * radius);
    }
  }
  context.stroke();
}

const LEGEND = [
  ["version", "task", "version"],
  ["latest", "task", "frontier"],
  ["close", "task", "closed"],
  ["evidence", "pass", "passed"],
  ["evidence", "fail", "failed"],
  ["call", "model", "model call"],
  ["call", "environment", "tool call"],
  ["call", "task", "task call"],
  ["call", "send", "send"],
  ["call", "fail", "error"],
  ["unread", "send", "never read"],
  ["read", "environment", "read"],
  ["wrote", "environment", "write"],
  ["version", "muted", "inferred", true],
];

function paintLegend() {
  const drawnStyles = new Set(MARKS.map((mark) => `${mark.shape} ${mark.colorName}`));
  const anyInferred = MARKS.some((mark) => mark.inferred) || EDGES.some((edge) => edge[3]);
  const entries = LEGEND.filter(([shape, colorName, , inferred]) =>
    inferred ? anyInferred : drawnStyles.has(`${shape} ${colorName}`),
  );
  setContent(
    "legend",
    entries.map(([shape, colorName, text, inferred]) => {
      const canvas = el("canvas");
      paintMark(prepareCanvas(canvas, 20, 20), { shape, colorName, inferred }, 10, 10, 5);
      return el("li", {}, canvas, text);
    }),
  );
}
