// A list box of timed entries. It is one Tab stop, and only the rows near its viewport exist.

const EXTRA_ROW_COUNT = 8; // On each side of the viewport.
const TOUCH_SCROLL_TIMEOUT_MS = 3000;

class SeekList {
  /** `entries` is sorted by `loop`. `createCells` and `selectEntry` take an entry. */
  constructor(replay, element, entries, createCells, selectEntry) {
    Object.assign(this, { replay, element, createCells, selectEntry, rows: new Map(), loop: 0 });
    Object.assign(element, { className: "list", role: "listbox", tabIndex: 0 });
    this.setEntries(entries);
    element.addEventListener("scroll", () => this.renderRows());
    element.addEventListener("keydown", (event) => this.handleKeyDown(event));
    // Rows must not move under a pointer, or a click would miss.
    element.addEventListener("pointerenter", () => (this.scrollResumeTime = Infinity));
    element.addEventListener("pointerleave", (event) => {
      this.scrollResumeTime = performance.now() + (event.pointerType === "mouse" ? 0 : TOUCH_SCROLL_TIMEOUT_MS);
    });
    new ResizeObserver(() => this.resize()).observe(element);
  }

  setEntries(entries) {
    Object.assign(this, {
      entries,
      index: findIndexAtLoop(entries, this.loop),
      spacer: createElement("div", "quiet", entries.length ? "" : "None."),
    });
    this.spacer.style.height = `calc(${Math.max(entries.length, 1)} * var(--row-height))`;
    this.element.replaceChildren(this.spacer);
    this.rows.clear();
    this.resize();
  }

  resize() {
    this.rowHeight = parseFloat(getThemeValue("row-height"));
    this.height = this.element.clientHeight;
    this.scrollToCurrentRow();
    this.renderRows();
  }

  /** `index` is the current entry. By default it is the last one at or before `loop`. */
  render(loop, index = findIndexAtLoop(this.entries, loop)) {
    const { entries } = this;
    this.loop = loop;
    // Among entries of one loop, the selected one stays current.
    if (index === this.index || entries[index]?.loop === entries[this.index]?.loop) return;
    this.index = index;
    if (!(performance.now() < this.scrollResumeTime)) this.scrollToCurrentRow();
    this.renderRows();
  }

  scrollToCurrentRow() {
    this.element.scrollTop = (this.index + 0.5) * this.rowHeight - this.height / 2;
  }

  selectIndex(index) {
    this.index = index;
    this.selectEntry(this.entries[index]);
    this.renderRows();
  }

  /** A row's element is kept while it is near the viewport, so that a click on it completes. */
  renderRows() {
    const { element, entries, rows, rowHeight } = this;
    const start = Math.max(Math.floor(element.scrollTop / rowHeight) - EXTRA_ROW_COUNT, 0);
    const end = Math.min(Math.ceil((element.scrollTop + this.height) / rowHeight) + EXTRA_ROW_COUNT, entries.length);
    for (const [index, row] of rows) if ((index < start || index >= end) && rows.delete(index)) row.remove();
    for (let index = end - 1; index >= start; index--) {
      if (!rows.has(index)) rows.set(index, element.insertBefore(this.createRow(index), rows.get(index + 1) ?? null));
      rows.get(index).ariaSelected = index === this.index;
      rows.get(index).classList.toggle("future", index > this.index);
    }
    element.setAttribute("aria-activedescendant", rows.get(this.index)?.id ?? "");
  }

  createRow(index) {
    const entry = this.entries[index];
    const row = createElement(
      "div",
      "",
      createElement("span", "", this.replay.formatTime(entry.loop)),
      ...this.createCells(entry),
    );
    Object.assign(row, {
      id: `${this.element.id}-${index}`,
      role: "option",
      ariaPosInSet: index + 1,
      ariaSetSize: this.entries.length,
    });
    row.style.top = `calc(${index} * var(--row-height))`;
    row.addEventListener("click", () => this.selectIndex(index));
    return row;
  }

  handleKeyDown(event) {
    const pageSize = Math.floor(this.height / this.rowHeight);
    const offset = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -pageSize,
      PageDown: pageSize,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
    }[event.key];
    if (offset === undefined || !this.entries.length) return;
    event.preventDefault();
    this.selectIndex(clamp(this.index + offset, 0, this.entries.length - 1));
    this.scrollToCurrentRow();
  }
}
