// Polls the API and fills in the page. Every panel comes from what the plant declares.
"use strict";

const POLL_MS = 1000;
const POLLS_PER_PLOT = 2;
const MOST_ALARMS = 100;
const MODES = {
  advised: ["Following advice", "good", "The advisor's action is applied as it was given."],
  trusted: ["Trusted controller", "", ""],
  safe: ["Safe mode", "bad", ""],
  observe: ["Observing only", "", ""],
};

let requested = null; // a hold or a release that the loop has yet to take
let lastTick = 0;

const sentence = (text) => text.replace(/\.?$/, ".");

function tilesOf({ cost, budget, advice, ticks, overruns, limit_violations, timing_us }) {
  const offered = advice.followed + advice.altered;
  return [
    { label: "Cost", value: amount(cost), note: "since the loop started" },
    budget && {
      label: "Balance", value: amount(budget.balance), share: budget.balance / budget.stake,
      note: `of a stake of ${amount(budget.stake)}`, tone: budget.balance < 0.1 * budget.stake ? "warn" : "",
    },
    offered + advice.late + advice.invalid > 0 && {
      label: "Advice followed", value: amount(Math.floor((100 * advice.followed) / ticks), "%"), share: advice.followed / ticks,
      note: `${amount(advice.altered)} altered, ${amount(advice.late + advice.invalid)} unusable`,
    },
    { label: "Limits passed", value: amount(limit_violations), note: `in ${amount(ticks)} ticks`, tone: limit_violations ? "bad" : "" },
    { label: "Tick time, p99", value: duration(timing_us.tick_p99 / 1e6), note: `${amount(overruns)} overruns`, tone: overruns ? "warn" : "" },
  ].filter(Boolean);
}

function showMode({ mode, reason, hold, tick }) {
  let [title, tone, cause] = MODES[mode] ?? [mode, "", ""];
  if (reason) cause = sentence(`Cause: ${reason}`);
  if (reason && mode === "advised") title = "Following advice, with changes";
  if (hold) [title, tone] = [`Held in ${hold} mode`, tone === "bad" ? tone : "warn"];
  if (mode === "observe") cause = `Nothing is written to any device: “applied” is what would be. ${cause}`;
  if (requested && (requested.mode === hold || tick > requested.tick + 1)) requested = null;
  if (requested) cause = `${requested.mode ? `Holding in ${requested.mode} mode` : "Releasing"} from the next tick …`;
  lastTick = tick;
  byId("banner").className = `card notice ${tone}`;
  setText(byId("mode"), title);
  setText(byId("cause"), cause);
  byId("release").hidden = !hold;
  for (const held of ["trusted", "safe"]) byId(`hold-${held}`).hidden = hold === held;
}

function alarmLines(alarms) {
  const lines = alarms.slice(0, MOST_ALARMS).map(({ name, text }) => make("p", make("b", name), `: ${text}`));
  return alarms.length > MOST_ALARMS ? [make("p", `${amount(alarms.length)} alarms, of which these are the first:`), ...lines] : lines;
}

/** Old figures must never pass for live ones. */
function showTrouble(message) {
  document.body.classList.toggle("stale", Boolean(message));
  Object.assign(byId("trouble"), { hidden: !message, textContent: message });
  byId("pulse").className = `dot ${message ? "bad" : "good"}`;
  if (message) byId("pulse").textContent = "Not live";
}

async function hold(mode) {
  if (mode === "safe" && !(await ask(byId("confirm")))) return;
  try {
    await (mode ? call("hold", "PUT", { mode }) : call("hold", "DELETE"));
    requested = { mode, tick: lastTick };
  } catch (error) {
    alert(`The request was not taken. ${error.message}`);
  }
}

class Dashboard {
  constructor(site) {
    Object.assign(this, { site, clock: clockOf(site.timezone), polls: 0, lastEvent: null });
    this.dialog = new PartDialog(site);
    this.panels = site.panels.map((panel) => new Panel(site, panel, (...part) => this.dialog.open(...part)));
    document.title = `${site.name} · Steadyhand`;
    byId("site").textContent = site.name;
    byId("about").textContent = `Steadyhand · a tick every ${duration(site.period_s)}`;
    byId("panels").replaceChildren(...this.panels.map(({ element }) => element));
    const [parts, { adds_up }] = [site.plotted, site.action];
    this.offer("plotted", [...(adds_up ? [new Option("All together", "")] : []), ...parts.map((name) => new Option(name, name))]);
    this.offer("span", site.spans_s.map((seconds, index) => new Option(`Last ${duration(seconds)}`, index)));
    byId("plotted").hidden = parts.length < 2;
    const labels = site.inputs.filter(({ parts, low, high }) => !parts.length && low < high).map(({ label }) => label.toLowerCase());
    Object.assign(byId("enter"), { hidden: !labels.length, textContent: `Enter ${labels.join(", ")}` });
    byId("readings").hidden = !site.fields.length && !labels.length;
    byId("enter").onclick = () => this.dialog.open(null, []);
  }

  offer(id, options) {
    byId(id).replaceChildren(...options);
    byId(id).hidden = options.length < 2;
    byId(id).onchange = () => this.plot();
  }

  async show(state) {
    const parts = new Map(state.parts.map((part) => [part.name, part]));
    document.querySelector("main").hidden = false;
    byId("pulse").textContent = this.clock(state.time);
    showTrouble(state.health === "stalled" ? `The loop has not ticked for ${duration(state.age_s)}. These figures are old.` : "");
    showMode(state);
    byId("alarms").hidden = !state.alarms.length;
    byId("alarms").replaceChildren(...alarmLines(state.alarms));
    byId("tiles").replaceChildren(...tilesOf(state).map(tile));
    byId("values").replaceChildren(...this.site.fields.map((field) => valueRow(field, state.values[field.name])));
    byId("limits").hidden = !state.loads.length;
    byId("loads").replaceChildren(...state.loads.map(loadRow));
    for (const panel of [...this.panels, this.dialog]) panel.show(parts);
    if (state.events !== this.lastEvent) await this.listEvents(state.events);
    if (window.Plotly && this.polls++ % POLLS_PER_PLOT === 0) await this.plot();
  }

  async listEvents(count) {
    const { events } = await call("events");
    const rows = events.reverse().map((event) => eventRow(event, this.clock));
    byId("events").replaceChildren(...(rows.length ? rows : [make("p.faint", "Nothing has happened yet.")]));
    this.lastEvent = count;
  }

  async plot() {
    const query = new URLSearchParams({ span: byId("span").value, part: byId("plotted").value });
    drawCharts(byId("charts"), await call(`history?${query}`), this.clock);
  }
}

async function poll(dashboard) {
  try {
    if (!document.hidden) {
      const state = await call("state");
      // After a restart the site may have other parts.
      if (dashboard?.site.run !== state.run) dashboard = new Dashboard(await call("site"));
      await dashboard.show(state);
    }
  } catch (error) {
    showTrouble(`${error.message} ${dashboard ? "These figures are old." : ""}`);
  }
  setTimeout(poll, POLL_MS, dashboard);
}

byId("hold-trusted").onclick = () => hold("trusted");
byId("hold-safe").onclick = () => hold("safe");
byId("release").onclick = () => hold(null);
poll(null);
