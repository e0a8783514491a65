// Helpers shared by all reports. Text enters the DOM only through `append`, so it is never parsed
// as HTML.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);

const getElement = (id) => document.getElementById(id);

/**
 * Sets attributes and appends children. `on*` adds a listener, and `colorName` selects a color of
 * page.css.
 */
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "colorName") element.style.setProperty("--accent", `var(--${value})`);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const el = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

const createSvgElement = (tag, attributes = {}, ...children) =>
  populateElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );

function setContent(id, ...children) {
  getElement(id).replaceChildren();
  populateElement(getElement(id), {}, children);
}

/** Appends about `initialCount` of `values` to `parent`, and returns a button that appends more. */
function appendPaginated(parent, values, render, initialCount) {
  let shownCount = 0;
  const button = el("button", { class: "more", onclick: () => appendPage(200)?.focus() });
  function appendPage(count) {
    const added = values.slice(shownCount, (shownCount += count)).map(render);
    parent.append(...added);
    button.textContent = `Show more (${formatNumber(values.length - shownCount)})`;
    button.hidden = shownCount >= values.length;
    return added[0]?.querySelector("button");
  }
  appendPage(values.length <= initialCount + 1 ? initialCount + 1 : initialCount);
  return button;
}

function list(values, render, initialCount = 6) {
  const parent = el("ul");
  return [
    parent,
    appendPaginated(parent, values, (value) => el("li", {}, render(value)), initialCount),
  ];
}

function table(headings, values, getCells, initialCount = 10) {
  const renderRow = (tag, parts) =>
    el(
      "tr",
      {},
      parts.map((part) => el(tag, {}, part)),
    );
  const body = el("tbody");
  return [
    el("table", { class: "table" }, el("thead", {}, renderRow("th", headings)), body),
    appendPaginated(body, values, (value) => renderRow("td", getCells(value)), initialCount),
  ];
}

const renderDefinitionList = (pairs, className) =>
  el(
    "dl",
    { class: className },
    pairs.map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value))),
  );

const renderMutedText = (...text) => el("p", { class: "muted" }, text);
const renderChip = (text, colorName = "muted") => el("span", { class: "chip", colorName }, text);

const formatNumber = new Intl.NumberFormat("en").format;
const formatCompact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 })
  .format;
const formatDollars = (cost) => `$${cost.toFixed(cost >= 1 ? 2 : 4)}`;
const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

function formatDuration(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
  ].find(([size]) => seconds >= size) ?? [0.001, "ms"];
  return `${Number((seconds / size).toFixed(seconds < 10 * size ? 1 : 0))} ${unit}`;
}
