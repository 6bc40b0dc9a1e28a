// A table that sorts and filters, and shows its rows a page at a time.

const PAGE_ROWS = 100;
const LEAST_FILTERED_ROWS = 12;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * A column has a `name`, perhaps a `meaning`, and functions of a row: `text`, perhaps `link`, and
 * `value` unless it sorts as text. Rows that are `isFolded` stay last. A view's main table has no `key`.
 */
class Grid {
  constructor({ key, title, columns, rows, order = "", isFolded = () => false }) {
    Object.assign(this, { columns, rows, isFolded, shown: PAGE_ROWS });
    this.orderName = key ? `${key}-order` : "order";
    this.order = address.get(this.orderName) ?? order;
    this.filter = filterBox(key ? `${key}-filter` : "filter", () => this.update());
    this.filter.hidden = Boolean(key) && rows.length < LEAST_FILTERED_ROWS;
    this.count = Object.assign(element("span.quiet.count"), { ariaLive: "polite", hidden: this.filter.hidden });
    this.headers = columns.map((column) => this.header(column));
    this.body = element("tbody");
    this.more = button("Show more", () => {
      this.shown *= 4;
      this.fill();
    });
    const explained = columns.filter((column) => column.meaning);
    const meanings = explained.map(({ name, meaning }) => element("p", element("b", name), `: ${meaning}.`));
    this.node = element(
      "div.panel",
      element("div.bar", element("h2", title), this.filter, this.count),
      element("div.scroll", element("table.grid", element("thead", element("tr", this.headers)), this.body)),
      element("div.foot", this.more, explained.length > 0 && element("details.quiet", element("summary", "What the headings mean"), meanings)),
    );
    this.node.dataset.table = key ?? "main";
    this.update();
  }

  /** One whose cells were made in Rust. */
  static of({ title, columns, rows }, key) {
    const column = ({ name, meaning, isText }, index) => ({
      name,
      meaning,
      text: (row) => row.cells[index][0],
      value: !isText && ((row) => row.cells[index][1] ?? -Number.MAX_VALUE),
      link: (row) => row.cells[index][2],
      isSearched: true,
    });
    return new Grid({ key, title, columns: columns.map(column), rows, isFolded: (row) => row.isFolded });
  }

  header({ name, meaning, value }) {
    const sort = () => {
      const [first, second] = value ? [`-${name}`, name] : [name, `-${name}`];
      this.order = this.order === first ? second : first;
      address.note({ [this.orderName]: this.order }, true);
      this.update();
    };
    return Object.assign(element(value ? "th" : "th.text", button(name, sort)), { title: meaning ?? "" });
  }

  update() {
    const searched = this.columns.filter((column) => column.isSearched || !column.value);
    const matches = matcher(this.filter.value);
    const rows = this.filter.value ? this.rows.filter((row) => matches(searched.map((column) => column.text(row)))) : this.rows;
    const direction = this.order.startsWith("-") ? -1 : 1;
    const sorted = this.columns.find((column) => column.name === this.order.replace(/^-/, ""));
    this.matching = rows.filter((row) => !this.isFolded(row));
    if (sorted?.value) this.matching.sort((one, other) => direction * (sorted.value(one) - sorted.value(other)));
    else if (sorted) this.matching.sort((one, other) => direction * collator.compare(sorted.text(one), sorted.text(other)));
    this.folded = rows.filter(this.isFolded);
    this.headers.forEach((header, index) => {
      if (this.columns[index] === sorted) header.setAttribute("aria-sort", direction < 0 ? "descending" : "ascending");
      else header.removeAttribute("aria-sort");
    });
    this.count.textContent = this.filter.value ? `${rows.length} of ${this.rows.length} rows match` : counted(rows.length, "row");
    this.fill();
  }

  fill() {
    const cell = (row, column) => {
      const text = column.text(row);
      const node = element(column.value ? "td" : "td.text", link(column.link?.(row), text));
      if (column.value) node.dataset.value = column.value(row);
      else node.title = text;
      return node;
    };
    const rows = [...this.matching.slice(0, this.shown), ...this.folded];
    this.body.replaceChildren(...rows.map((row) => element("tr", this.columns.map((column) => cell(row, column)))));
    this.more.hidden = this.matching.length <= this.shown;
  }
}

/** A column of numbers, in which null was not measured. */
function numberColumn(name, meaning, value, format) {
  const text = (row) => (value(row) === null ? "-" : format(value(row)));
  return { name, meaning, text, value: (row) => value(row) ?? -Number.MAX_VALUE };
}

