// The timeline's geometry and input handling. The browser scrolls an empty element of the full
// size, and a sticky canvas shows the visible part.

class Timeline {
  static MARGIN = 26;
  zoom = 1;
  highlighted = null; // A set of items, or null if nothing is dimmed.
  selected = null;
  cursor = null; // The mark from which the arrow keys move.

  constructor(onSelect) {
    this.onSelect = onSelect;
    this.scroller = getElement("scroller");
    this.canvas = getElement("canvas");
    this.marksByRow = Map.groupBy(
      MARKS.toSorted((a, b) => a.x - b.x),
      (mark) => mark.row,
    );
    this.marksByItem = Map.groupBy(MARKS, (mark) => mark.item);
    this.layOutRows();
    this.addListeners();
  }

  /** Shrinks rows to fit one screen, down to each band's minimum readable height. */
  layOutRows() {
    const height = Math.floor(700 / ROWS.length);
    const limits = { tasks: [16, 36], agents: [11, 38], environment: [12, 20] };
    this.heights = ROWS.map(({ band }) =>
      Math.max(limits[band][0], Math.min(height, limits[band][1])),
    );
    this.rowCenters = [];
    this.bands = [];
    let y = AXIS_HEIGHT;
    for (const [band, rows] of Map.groupBy(ROWS.keys(), (row) => ROWS[row].band)) {
      const top = y;
      y += 22;
      for (const row of rows) {
        this.rowCenters[row] =
          y + this.heights[row] / 2 + (this.heights[row] >= MIN_LABELLED_ROW_HEIGHT ? 3 : 0);
        y += this.heights[row];
      }
      this.bands.push({ band, top, bottom: (y += 6) });
      y += 3;
    }
    getElement("extent").style.height = `${y - 3}px`;
  }

  measureViewport() {
    const { clientWidth, clientHeight, scrollTop, scrollLeft } = this.scroller;
    Object.assign(this, {
      width: clientWidth,
      height: clientHeight,
      top: scrollTop,
      left: scrollLeft,
    });
    this.gutter = Math.min(220, Math.max(120, this.width * 0.2));
    this.plotWidth = this.width - this.gutter - 2 * Timeline.MARGIN;
    this.radius = Math.max(
      1.5,
      Math.min(5, (this.plotWidth * this.zoom) / AXIS.ticks.length + 1.2),
    );
    this.rows = [...ROWS.keys()].filter(
      (row) => this.getY(row) > 0 && this.getY(row) < this.height + 20,
    );
  }

  getX = (position) =>
    this.gutter + Timeline.MARGIN + position * this.plotWidth * this.zoom - this.left;
  getY = (row) => this.rowCenters[row] - this.top;
  getBarRadius = (row) => Math.min(8, this.heights[row] * 0.38);
  getVisibleMarks = (row) =>
    (this.marksByRow.get(row) ?? []).filter((mark) => this.isVisible(mark, mark));

  isVisible(a, b) {
    const [left, right] = [Math.min(a.x, b.x), Math.max(a.end ?? a.x, b.end ?? b.x)];
    return this.getX(right) > this.gutter - 10 && this.getX(left) < this.width + 10;
  }

  scheduleRedraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.measureViewport();
      this.canvas.style.width = `${this.width}px`;
      this.canvas.style.height = `${this.height}px`;
      paintTimeline(this.canvas, this);
    });
  }

  /**
   * Zooms around `anchorX`, which defaults to the cursor if it is visible, or else to the center.
   */
  zoomBy(factor, anchorX) {
    this.measureViewport();
    const cursor =
      this.cursor && this.isVisible(this.cursor, this.cursor) && this.getX(this.cursor.x);
    anchorX ??= cursor || (this.gutter + this.width) / 2;
    const position = (anchorX - this.getX(0)) / (this.plotWidth * this.zoom);
    this.zoom = Math.max(
      1,
      Math.min(this.zoom * factor, Math.max(4, AXIS.ticks.length / 8), 10_000),
    );
    getElement("extent").style.width = `calc(100% + ${this.plotWidth * (this.zoom - 1)}px)`;
    this.scroller.scrollLeft = this.left + this.getX(position) - anchorX;
    this.scheduleRedraw();
  }

  /**
   * Highlights `items`, and scrolls to the mark of `selected`, or else to the first highlighted
   * mark.
   */
  highlightItems(items, selected = null, mark = null) {
    this.highlighted = items && getDisplayedItems(items);
    this.selected = selected;
    const candidates =
      selected === null ? [] : [selected, ...getPredecessors("RETURNED", selected)];
    const findFirstMark = (items) =>
      this.marksByItem.get(items.find((item) => this.marksByItem.has(item)))?.[0];
    this.cursor = mark ?? findFirstMark(candidates);
    const target = this.cursor ?? findFirstMark([...(this.highlighted ?? [])]);
    this.measureViewport();
    if (target) {
      const [x, y] = [this.getX(target.x), this.getY(target.row)];
      if (!this.isVisible(target, target) || (!target.end && (x < this.gutter || x > this.width))) {
        this.scroller.scrollLeft += x - (this.gutter + this.width) / 2;
      }
      if (y < AXIS_HEIGHT || y > this.height) this.scroller.scrollTop += y - this.height / 2;
    }
    this.scheduleRedraw();
  }

  /**
   * Returns the row's item in the gutter. Elsewhere it returns the nearest mark, with activations
   * last.
   */
  hitTest({ offsetX: x, offsetY: y }) {
    this.measureViewport();
    const row = this.rows.find((row) => Math.abs(this.getY(row) - y) <= this.heights[row] / 2);
    if (row === undefined || y < AXIS_HEIGHT) return {};
    if (x < this.gutter) return { item: ROWS[row].item, title: ROWS[row].label };
    const getDistance = (mark) =>
      Math.min(
        Math.abs(this.getX(mark.x) - x) + (mark.shape === "activation" ? 7 : 0),
        Math.max(this.getX(mark.x) - x, x - this.getX(mark.end ?? mark.x), 0) +
          (mark.shape === "activation" ? 7 : 6),
      );
    const mark = findMinimum(this.getVisibleMarks(row), getDistance);
    return mark && getDistance(mark) < 10
      ? { mark, item: mark.item, title: ITEMS[mark.item].name }
      : {};
  }

  /** Returns the mark that the navigation key `key` moves the cursor to. */
  findNextMark(key) {
    const current = this.cursor;
    if (!current) return this.marksByRow.get(MARKS[0]?.row)?.[0];
    const row = this.marksByRow.get(current.row);
    const indexByKey = {
      ArrowLeft: row.indexOf(current) - 1,
      ArrowRight: row.indexOf(current) + 1,
      Home: 0,
      End: row.length - 1,
    };
    if (key in indexByKey) return row[indexByKey[key]];
    const step = key === "ArrowUp" ? -1 : 1;
    for (let next = current.row + step; ROWS[next]; next += step) {
      if (this.marksByRow.has(next))
        return findMinimum(this.marksByRow.get(next), (mark) => Math.abs(mark.x - current.x));
    }
  }

  handleKeyDown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    if (factor !== undefined) this.zoomBy(factor);
    else if (event.key === "Enter") getElement("panel").focus();
    else if (/^(Arrow|Home|End)/.test(event.key)) {
      const mark = this.findNextMark(event.key);
      if (mark) this.onSelect(mark.item, mark);
    } else return;
    event.preventDefault();
  }

  addListeners() {
    const { scroller, canvas } = this;
    let dragDistance = 0;
    new ResizeObserver(() => this.zoomBy(1)).observe(scroller);
    scroller.addEventListener("scroll", () => this.scheduleRedraw());
    scroller.addEventListener("keydown", (event) => this.handleKeyDown(event));
    populateElement(
      canvas,
      {
        onpointerdown: () => (dragDistance = 0),
        onpointermove: (event) => {
          if (event.buttons && event.pointerType === "mouse") {
            dragDistance += Math.abs(event.movementX) + Math.abs(event.movementY);
            return scroller.scrollBy(-event.movementX, -event.movementY);
          }
          const { item = null, title = "" } = this.hitTest(event);
          canvas.style.cursor = item === null ? "" : "pointer";
          canvas.title = title;
        },
        onclick: (event) => {
          const { item = null, mark } = this.hitTest(event);
          if (dragDistance < 5) this.onSelect(item, mark);
        },
        ondblclick: (event) => this.zoomBy(3, event.offsetX),
        onwheel: (event) => {
          if (!event.ctrlKey && !event.metaKey) return;
          event.preventDefault();
          this.zoomBy(Math.exp(-Math.max(-50, Math.min(event.deltaY, 50)) / 100), event.offsetX);
        },
      },
      [],
    );
  }
}

const findMinimum = (values, getKey) =>
  values.reduce((best, value) => (getKey(value) < getKey(best) ? value : best), values[0]);
