// Lays out the findings that the page carries.

const found = JSON.parse(byId("findings").textContent);
const clock = clockOf(found.site.timezone);
const KINDS = {
  devices: "A run on devices.",
  observe: "An observing run: nothing was written, so “applied” is what would have been.",
  simulator: "A run on the simulator, in real time.",
  sim: "A simulation.",
};
const GAPS = { stop: "Stopped in good order", crash: "Unclean stop", dropped: "Run, but not recorded" };

const share = (ticks) => amount(Math.floor((1000 * ticks) / found.ticks) / 10, "%");
const micros = (value) => (value == null ? "–" : duration(value / 1e6));
const latest = (title, { count, rows }) => (rows.length < count ? `${title}: the latest ${rows.length} of ${amount(count)}` : title);

/** Return a titled table, or nothing if it has no rows. Headings that end in "#" hold numbers. */
function table(title, headings, rows) {
  const cell = (tag) => (text, index) =>
    make(headings[index].endsWith("#") ? `${tag}.number` : tag, tag === "th" ? text.replace("#", "") : text);
  const body = make("tbody", ...rows.map((row) => make("tr", ...row.map(cell("td")))));
  const whole = make("table", make("thead", make("tr", ...headings.map(cell("th")))), body);
  return rows.length ? make("div", make("h3", title), make("div.scroll", whole)) : "";
}

function section(id, note, ...rest) {
  const plots = make("div");
  byId(id).append(make("p", note), found.plots[id]?.charts.length ? plots : "", ...rest);
  if (plots.isConnected) drawCharts(plots, found.plots[id], clock, { zoom: true });
}

function showOverview({ site, cost, booked_cost, trusted_cost, ticks, limit_violations, overruns, alarms, events }) {
  document.title = `${site.name} · Steadyhand report`;
  byId("site").textContent = site.name;
  byId("span").textContent = `${clock(found.start)} to ${clock(found.end)}, ${site.timezone}`;
  byId("about").textContent = [
    KINDS[found.kind],
    `${amount(ticks)} ticks, one every ${duration(site.period_s)}, with ${site.controller} as the trusted controller.`,
    found.other_runs ? `Left out: ${found.other_runs} more in this recording, of another site or kind of run.` : "",
    "Drag across a chart to zoom in, and double-click to go back.",
  ].join(" ");
  const excess = booked_cost - trusted_cost;
  byId("tiles").append(...[
    { label: "Cost", value: amount(cost), note: found.kind.startsWith("sim") ? "the simulator's figure" : "from measurements" },
    trusted_cost != null && { label: "Against the baseline", value: `${excess > 0 ? "+" : ""}${amount(excess)}`, note: "as the ledger models it" },
    { label: "Advice followed", value: share(found.followed), share: found.followed / ticks, note: "of ticks, unchanged" },
    { label: "Limits passed", value: amount(limit_violations), note: "ticks", tone: limit_violations ? "bad" : "" },
    { label: "Overruns", value: amount(overruns), note: `longest tick ${micros(found.longest_tick_us)}`, tone: overruns ? "warn" : "" },
    { label: "Alarms", value: amount(alarms.count), note: `${amount(events.warnings)} warnings logged`, tone: alarms.count ? "warn" : "" },
  ].filter(Boolean).map(tile));
}

function showCost({ terms, booked_cost, trusted_cost, lowest_balance }) {
  if (trusted_cost == null) return section("cost", "No ledger ran, so there is no baseline.");
  section(
    "cost",
    "The baseline is the trusted controller alone, run on a model under the same disturbances. The ledger books both " +
      "in the plant's own terms, which can make both negative. Their difference is what the promise bounds; it is no measured saving.",
    table("The ledger", ["", "Figure#"], [
      ["Booked for what was applied", amount(booked_cost)],
      ["Booked for the trusted baseline", amount(trusted_cost)],
      ["Lowest balance", amount(lowest_balance)],
      ...(terms ? [["Stake", amount(terms.stake)], ["Allowance", amount(100 * terms.allowance, "%")]] : []),
    ]),
  );
}

function showAdvice({ modes, reasons }) {
  const rows = (counts) => counts.map(([name, ticks]) => [name, amount(ticks), share(ticks)]);
  section(
    "advice",
    `Advice was followed unchanged at ${amount(found.followed)} of ${amount(found.ticks)} ticks.`,
    table("Modes", ["Mode", "Ticks#", "Share#"], rows(modes)),
    table("Why advice was changed or not used", ["Cause", "Ticks#", "Share#"], rows(reasons)),
  );
}

function showLimits({ limit_violations, loads }) {
  const note = limit_violations ? `A hard limit was passed at ${amount(limit_violations)} ticks.` : "No hard limit was seen to be passed.";
  section("limits", note, loads.length ? make("div", make("h3", "The peak on each limit"), make("div.peaks", ...loads.map(loadRow))) : "");
}

function showTiming({ runs, overruns }) {
  const row = ({ start, end, reloaded, summary }) => [
    clock(start), reloaded ? "Reload" : "Start", duration(end - start + found.site.period_s),
    ...["tick_p50", "tick_p99", "lateness_p99"].map((name) => micros(summary?.timing_us[name])),
  ];
  const headings = ["From", "After", "Length#", "Tick, p50#", "Tick, p99#", "Lateness, p99#"];
  section("timing", `${amount(overruns)} slots were skipped.`, table(latest("Runs", runs), headings, runs.rows.map(row)));
}

function showFaults({ alarms, gaps, runs, events }) {
  const alarmRow = ({ name, text, first_time, last_time, span_s }) => [name, text, clock(first_time), clock(last_time), duration(span_s)];
  const gapRow = ({ cause, start, end }) => [GAPS[cause], clock(start), clock(end), end >= start ? duration(end - start) : "–"];
  const faults = ({ summary }) => ["late", "invalid", "restarts"].map((kind) => summary?.advice[kind] ?? 0);
  const advisorRows = runs.rows.filter((run) => faults(run).some(Boolean))
    .map((run) => [clock(run.end), run.advisors.join(", "), ...faults(run).map((count) => amount(count))]);
  section(
    "faults",
    `Alarms: ${amount(alarms.count)}. Gaps in the recording: ${amount(gaps.count)}.`,
    table(latest("Alarms", alarms), ["Part", "Alarm", "First", "Last", "For at most#"], alarms.rows.map(alarmRow)),
    table("Advisors' faults since the loop started", ["Until", "Advisors", "Late#", "Invalid#", "Restarts#"], advisorRows),
    table(latest("Gaps", gaps), ["Cause", "From", "To", "Length#"], gaps.rows.map(gapRow)),
    make("div", make("h3", latest("Events", events)), make("div.scroll", ...events.rows.map((event) => eventRow(event, clock)))),
  );
}

for (const show of [showOverview, showCost, showAdvice, showLimits, showTiming, showFaults]) show(found);
