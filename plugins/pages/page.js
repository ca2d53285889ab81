// Shared by the dashboard and the report. Text only ever enters the page as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

/** Return a new element from "tag.class.class", with elements or text inside. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ").trim();
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

/** Return a quantity with about four figures, or a dash if it is unknown. */
function amount(value, unit = "") {
  if (value == null) return "–";
  const size = Math.abs(value);
  let options = { maximumFractionDigits: size >= 1000 ? 0 : size >= 10 ? 1 : size >= 1 ? 2 : 3 };
  if (size < 0.001) options = { maximumFractionDigits: 5 };
  if (size >= 1e12) options = { notation: "scientific" };
  const space = unit && !/^[%/]/.test(unit) ? "\u00a0" : "";
  return value.toLocaleString("en", options).replace(/^-0$/, "0") + space + unit;
}

function duration(seconds) {
  const units = [["d", 172800, 86400], ["h", 3600, 3600], ["min", 60, 60], ["s", 1, 1]];
  const [unit, , size] = units.find(([, least]) => seconds >= least) ?? ["ms", 0, 1e-3];
  return amount(seconds / size, unit);
}

/** Return a function from Unix time to "2025-01-31 17:05:00" on the site's own clock. */
function clockOf(timeZone) {
  const format = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  return (time) => format.format(time * 1000);
}

function bar(share) {
  const fill = make("i");
  fill.style.width = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
  return make("div.bar", fill);
}

function tile({ label, value, note, tone = "", share }) {
  const meter = share === undefined ? null : bar(share);
  return make(`section.card.tile.${tone}`, make("h2", label), make("strong", value), meter, make("p", note));
}

/** Running at a limit is the job. Only passing it by more than a meter's error is a fault. */
function loadRow({ name, value, limit, unit }) {
  const figures = make("span.faint", `${amount(value)} of ${amount(limit, unit)}`);
  return make(`div.load.${value > 1.01 * limit ? "bad" : ""}`, make("span", name), figures, bar(value / limit));
}

function eventRow({ time, level, message }, clock) {
  const tone = { warning: "warn", error: "bad", critical: "bad" }[level] ?? "";
  return make(`div.event.${tone}`, make("time", clock(time).slice(5)), make("span", message));
}

/** Draw one figure per chart, reusing those that are there. Plotly is given no user's text. */
function drawCharts(container, { time, charts }, clock, { zoom = false } = {}) {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const x = time.map((moment) => clock(moment) + (Math.floor((moment % 1) * 1000) / 1000).toFixed(3).slice(1));
  const axis = { gridcolor: colour("track"), zerolinecolor: colour("line"), fixedrange: true, ticklabelstandoff: 3 };
  if (container.children.length !== charts.length) {
    container.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
    container.replaceChildren(...charts.map(() => make("figure", make("figcaption"), make("div.plot"))));
  }
  charts.forEach(({ title, unit, series, limit }, index) => {
    const figure = container.children[index];
    const keys = series.map(({ name, role }) => {
      const key = make("span", name);
      key.style.setProperty("--tone", colour(role));
      return series.length > 1 && key;
    });
    figure.firstChild.replaceChildren(make("b", unit ? `${title} (${unit})` : title), ...keys.filter(Boolean));
    const traces = series.map(({ name, role, values }) => ({
      x, y: values, name, mode: "lines", hovertemplate: "%{y:.4~g}",
      line: { color: colour(role), width: 1.4, shape: "hv" },
      fill: role === "applied" && !values.includes(null) ? "tozeroy" : "none", fillcolor: `${colour(role)}20`,
    }));
    const rule = { type: "line", xref: "paper", x0: 0, x1: 1, y0: limit, y1: limit, line: { color: colour("faint"), width: 1, dash: "dot" } };
    Plotly.react(figure.lastChild, traces, {
      margin: { l: 36, r: 6, t: 6, b: 36 }, showlegend: false, hovermode: "x unified", dragmode: zoom && "zoom",
      font: { family: getComputedStyle(container).fontFamily, size: 11, color: colour("faint") },
      paper_bgcolor: colour("card"), plot_bgcolor: colour("card"),
      xaxis: { ...axis, type: "date", fixedrange: !zoom, tickangle: 0, nticks: Math.ceil(figure.clientWidth / 100) },
      yaxis: { ...axis, rangemode: "tozero", nticks: 5, automargin: true },
      shapes: limit == null ? [] : [rule],
    }, { displayModeBar: false, responsive: true, showTips: false });
  });
}
