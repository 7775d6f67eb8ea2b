// Where a name does not fit, the function gives way before the arguments that tell its instances apart.
function nameElement({ name }) {
  const split = name.includes("<") ? name.indexOf("<") : name.length;
  const parts = [name.slice(0, split), name.slice(split)].filter(Boolean);
  return element("div", { title: name }, ...parts.map((part) => element("span", {}, part)));
}

// The sortable table. Only the rows in view are elements, so its cost does not grow with their number.
class RowTable {
  static ROW_HEIGHT = 30;
  static WINDOW = 40;
  static MARGIN = 10;
  static MOST_OTHER_METRICS = 3;

  constructor(onPick) {
    this.onPick = onPick;
    this.columns = RowTable.columns();
    this.order = null;
    this.headings = this.columns.map((column) => {
      const button = element("button", { title: column.description ?? "", onclick: () => this.sortBy(column) }, column.title);
      const heading = element("th", { className: column.text ? "text" : "" }, button);
      if (column.width) heading.style.width = `${column.width}px`;
      return heading;
    });
    byId("rows").tHead.append(element("tr", {}, ...this.headings));
    byId("scroller").onscroll = () => this.drawWindow();
    byId("scroller").onkeydown = (event) => this.step(event);
  }

  static columns() {
    const others = metrics.filter((metric) => !metric.efficiency && !metric.pipeline);
    const shown = [
      ...(isKnown(figures.time) ? [figures.share, figures.time, figures.mean] : [figures.time]),
      figures.launches,
      ...(metrics.length ? [figures.measured] : []),
      ...efficiencies,
      ...(others.length <= RowTable.MOST_OTHER_METRICS ? others : []),
      ...[figures.wasted].filter(isKnown),
    ];
    return [
      { title: "Name", text: true, className: "text name", value: (entry) => entry.name, cell: nameElement },
      ...data.labels.map((key) => ({
        title: key, text: true, width: 96, className: "text",
        value: ({ row }) => (Sweep.isNumber(row[key]) ? Number(row[key]) : row[key]),
        cell: ({ row }) => row[key],
      })),
      ...shown.map((figure) => ({
        ...figure, figure, width: figure.name ? 140 : 94,
        value: ({ row }) => row[figure.key],
        cell: ({ row }) => figureElement(row, figure),
      })),
    ];
  }

  show(shown) {
    this.shown = [...shown];
    this.sort();
    const filtered = shown.length < entries.length ? `${shown.length.toLocaleString("en")} of ` : "";
    byId("count").textContent = filtered + plural(entries.length, "row");
    byId("footnotes").replaceChildren(...this.footnotes().map((note) => element("li", {}, note)));
  }

  footnotes() {
    const [marks, titles] = [new Set(), new Map()];
    for (const { figure } of this.columns.filter((column) => column.figure)) {
      for (const { row } of this.shown) {
        if (row[figure.key] === null) {
          const reason = row.missing[figure.key];
          titles.set(reason, (titles.get(reason) ?? new Set()).add(figure.title));
        } else {
          marks.add(figure.mark?.(row));
        }
      }
    }
    return [
      ...(marks.has("~") ? ["~ Scaled from the sampled launches to all of them."] : []),
      ...(marks.has(">") ? ["> At least: some launches have no figure and are left out."] : []),
      ...[...titles].map(([reason, columns]) => `– ${[...columns].join(", ")}: ${explanation(reason)}`),
    ];
  }

  // The first click puts the worst on top.
  sortBy(column) {
    const ascending = this.order?.column === column ? !this.order.ascending : Boolean(column.text || column.efficiency);
    this.order = { column, ascending };
    this.headings.forEach((heading, index) => {
      heading.ariaSort = this.columns[index] !== column ? null : ascending ? "ascending" : "descending";
    });
    this.sort();
  }

  sort() {
    if (this.order) {
      const { column, ascending } = this.order;
      const collator = new Intl.Collator("en", { numeric: true });
      this.shown.sort((left, right) => {
        const [a, b] = [column.value(left), column.value(right)];
        if (a === null || b === null) return (a === null) - (b === null);
        return (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b)) * (ascending ? 1 : -1);
      });
    }
    byId("scroller").scrollTop = 0;
    this.drawWindow();
  }

  pick(entry) {
    this.picked = entry;
    const [scroller, index] = [byId("scroller"), this.shown.indexOf(entry)];
    const top = index * RowTable.ROW_HEIGHT;
    const lowest = top + 2 * RowTable.ROW_HEIGHT - scroller.clientHeight;
    if (index >= 0) scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, lowest));
    this.drawWindow();
  }

  step(event) {
    const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const next = this.shown[this.shown.indexOf(this.picked) + direction];
    if (!next) return;
    event.preventDefault();
    this.onPick(next);
  }

  drawWindow() {
    const first = Math.max(0, Math.floor(byId("scroller").scrollTop / RowTable.ROW_HEIGHT) - RowTable.MARGIN);
    const inView = this.shown.slice(first, first + RowTable.WINDOW);
    const spacer = (rows) => {
      const blank = element("tr");
      blank.style.height = `${Math.max(0, rows) * RowTable.ROW_HEIGHT}px`;
      return blank;
    };
    byId("rows").tBodies[0].replaceChildren(spacer(first), ...inView.map((entry) => this.rowElement(entry)), spacer(this.shown.length - first - inView.length));
  }

  rowElement(entry) {
    const cells = this.columns.map((column) => element("td", { className: column.className ?? "" }, column.cell(entry)));
    return element("tr", { className: entry === this.picked ? "row picked" : "row", onclick: () => this.onPick(entry) }, ...cells);
  }
}
