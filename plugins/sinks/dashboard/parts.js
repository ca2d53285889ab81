// The tables of a plant's parts, and the dialog for one of them.
"use strict";

const ACTIONS = { trusted: "Trusted", advised: "Advised", applied: "Applied" };
const MOST_ROWS = 200;

const statusOf = (part) => part.state ?? (part.alarm ? "alarm" : "ok");

/** Keep the node if nothing has changed, so that a selection or a click on it survives. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function valueRow({ label, unit, description = "" }, value) {
  const text = typeof value === "string" ? value : amount(value, unit);
  return Object.assign(make("tr", make("td", label), make("td.number", text)), { title: description });
}

/** Return each column's label, unit, and how to read it from a part. */
function columnsOf(site, panel) {
  const actions = Object.entries(panel.commanded ? ACTIONS : {}).filter(([key]) => key !== "advised" || site.advisors.length);
  return [
    ...actions.map(([key, label]) => ({ label, unit: site.action.unit, kind: key, read: (part) => part[key] })),
    ...panel.fields.map((field, index) => ({
      ...field,
      kind: panel.commanded || index > 2 ? "minor" : "",
      read: (part) => part.values[field.name],
    })),
  ];
}

/** One table of parts that share their fields, with a filter for each status. A long one has a search. */
class Panel {
  constructor(site, panel, open) {
    this.columns = columnsOf(site, panel);
    Object.assign(this, { names: panel.parts, open, filter: null, rows: new Map() });
    this.filters = make("div.filters");
    this.search = Object.assign(make("input"), {
      type: "search", placeholder: "Find by name", ariaLabel: "Find by name",
      hidden: panel.parts.length <= MOST_ROWS, oninput: () => this.show(this.parts),
    });
    this.body = make("tbody");
    this.note = make("p.faint");
    const headings = this.columns.map(({ label, unit, kind, description }) =>
      Object.assign(make(`th.number.${kind}`, label, make("small", unit)), { title: description ?? "" }));
    const head = make("thead", make("tr", make("th", "Name"), make("th", "Status"), ...headings));
    const table = make("table", head, this.body);
    const title = panel.commanded ? "Devices" : panel.fields.length ? "Measurements" : "Other devices";
    this.element = make("section.card", make("header", make("h2", title), this.search, this.filters), make("div.scroll", table), this.note);
  }

  newRow(name) {
    const cells = this.columns.map(({ kind }) => make(`td.number.${kind}`));
    const row = make("tr", make("td", make("button", name)), make("td.dot"), ...cells);
    return Object.assign(row, { onclick: () => this.open(name, this.columns) });
  }

  /** Keep the rows if they are the same ones, so that the focus and a click survive. */
  list(names) {
    const listed = [...this.rows.keys()];
    if (names.length === listed.length && names.every((name, index) => name === listed[index])) return;
    this.rows = new Map(names.map((name) => [name, this.rows.get(name) ?? this.newRow(name)]));
    this.body.replaceChildren(...this.rows.values());
  }

  show(parts) {
    this.parts = parts;
    const counts = new Map();
    const sought = this.search.value.trim().toLowerCase();
    const matching = this.names.filter((name) => {
      const part = parts.get(name);
      const tags = new Set([statusOf(part), ...(part.alarm ? ["alarm"] : [])]);
      for (const tag of tags) counts.set(tag, (counts.get(tag) ?? 0) + 1);
      return (this.filter === null || tags.has(this.filter)) && name.toLowerCase().includes(sought);
    });
    this.list(matching.slice(0, MOST_ROWS));
    this.note.hidden = matching.length <= MOST_ROWS;
    setText(this.note, `The first ${MOST_ROWS} of ${amount(matching.length)}.`);
    for (const [name, row] of this.rows) {
      const part = parts.get(name);
      row.className = part.applied === 0 ? "idle" : "";
      row.cells[1].className = `dot ${part.alarm ? "bad" : "good"}`;
      row.cells[1].title = part.alarm ?? "No alarm";
      setText(row.cells[1], statusOf(part));
      this.columns.forEach(({ read }, index) => setText(row.cells[index + 2], amount(read(part))));
    }
    if (this.filter !== null && !counts.has(this.filter)) counts.set(this.filter, 0);
    this.showFilters([[null, this.names.length], ...[...counts].sort()], parts);
  }

  showFilters(counts, parts) {
    this.filters.hidden = this.names.length <= 8;
    while (this.filters.children.length > counts.length) this.filters.lastChild.remove();
    counts.forEach(([tag, count], index) => {
      const button = this.filters.children[index] ?? this.filters.appendChild(make("button"));
      setText(button, `${tag ?? "all"} ${count}`);
      button.setAttribute("aria-pressed", tag === this.filter);
      button.onclick = () => {
        this.filter = tag;
        this.show(parts);
      };
    });
  }
}

/** Everything about one part, and its inputs. A name of null stands for the whole site. */
class PartDialog {
  constructor(site) {
    this.site = site;
    byId("close").onclick = () => byId("part").close();
    byId("entry").onsubmit = (event) => {
      event.preventDefault();
      this.save();
    };
  }

  open(name, columns) {
    Object.assign(this, { name, columns });
    const inputs = this.site.inputs.filter(({ parts }) => (name === null ? !parts.length : parts.includes(name)));
    byId("part-name").textContent = name ?? this.site.name;
    byId("inputs").replaceChildren(...inputs.map((input) => this.fieldFor(input)));
    byId("save").hidden = !inputs.length;
    byId("outcome").textContent = "";
    this.show(this.parts);
    byId("part").showModal();
  }

  fieldFor({ name, label, unit, low, high, from_now }) {
    const kind = from_now ? { type: "datetime-local" } : { type: "number", step: "any", min: low, max: high };
    const hint = from_now ? this.site.timezone : unit;
    return make("label", hint ? `${label} (${hint})` : label, Object.assign(make("input"), { name, ...kind }));
  }

  show(parts) {
    this.parts = parts;
    const part = parts.get(this.name);
    const columns = part ? [{ label: "Status", read: statusOf }, ...this.columns] : [];
    byId("part-values").replaceChildren(...columns.map((column) => valueRow(column, column.read(part))));
    byId("part-alarm").textContent = part?.alarm ?? "";
  }

  async save() {
    const filled = [...byId("inputs").querySelectorAll("input")].filter(({ value }) => value);
    const values = filled.map((input) => [input.name, input.type === "number" ? input.valueAsNumber : input.value]);
    const report = (className, textContent) => Object.assign(byId("outcome"), { className, textContent });
    try {
      await call("inputs", "POST", { part: this.name, ...Object.fromEntries(values) });
      report("good", "Sent. It counts from the next tick.");
    } catch (error) {
      report("bad", error.message);
    }
  }
}
