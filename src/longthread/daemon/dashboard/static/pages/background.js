// The historian and the dreamer: what waits, what runs next, and what each run cost and changed.
import { get, post } from "../api.js";
import { change } from "../change.js";
import { h } from "../dom.js";
import { counted, dollars, number, short } from "../format.js";
import { link, setQuery } from "../router.js";
import { badge, button, card, dialog, empty, header, notice, pager, stat, stats, table, when } from "../ui.js";

const TITLE = "Historian and dreamer";
const TONES = { ok: "good", running: "accent", interrupted: "warn" };
const cost = (amount) => (amount ? `$${amount.toFixed(4)}` : "–");
const settingsLink = () => h("a", { href: link("settings") }, "Settings");

export default async function ({ project, query }) {
  if (!project) return [header(TITLE), empty("There is no project yet.")];
  const state = await get("background/state", { project, offset: query.offset, changed: query.changed });
  const { today, cap, sessions, tasks } = state;
  const [next] = tasks.filter((task) => task.next_run).sort((a, b) => a.next_run - b.next_run);
  const waiting = sessions?.reduce((sum, session) => sum + session.waiting, 0);
  return [
    header(TITLE, "The historian summarises sessions. The dreamer keeps memories true."),
    !sessions && !tasks.some((task) => task.has_model) &&
      notice("accent", "No model is picked, so only what code can do is done. Set model under [background] in ", settingsLink(), "."),
    [...new Set(tasks.map((task) => task.fault))].map((fault) => fault && notice("bad", fault, " Scheduled tasks may not run until this is mended in ", settingsLink(), ".")),
    state.unpriced.length > 0 &&
      notice("warn", `No price is known for ${state.unpriced.join(", ")}, so the dollars here leave that out. Set input_price under [models."ID"] in `, settingsLink(), "."),
    stats(
      stat("Spent today", dollars(today.dollars), `of ${dollars(cap.dollars)}, in all projects`),
      stat("Tokens today", short(today.tokens), `of ${short(cap.tokens)}`),
      stat("Spans waiting", number(waiting), sessions ? "in the latest sessions" : "the historian is off"),
      stat("Next task", next ? when(next.next_run) : "–", next?.task ?? "none is planned"),
    ),
    sessions && card("Historian", backlogs(sessions)),
    card("Dreamer", taskTable(project, tasks, state.runs)),
    card("Runs that changed something", changeSets(project, state.changed)),
    card("Runs that used a model", [runTable(project, state.runs), steps(state.page)]),
  ];
}

function backlogs(sessions) {
  const title = ({ id, title }) => h("a.clip", { href: link("session", { id }) }, title || id);
  const run = ({ id, waiting }) => waiting > 0 && button("Run now", () => post("background/summarise", { session: id }));
  const columns = [
    { title: "Session", class: "wide", cell: title },
    { title: "Backlog", class: "roomy", cell: (session) => session.backlog },
    { title: "Next run", class: "tight", cell: ({ next_run }) => (next_run ? when(next_run) : "after a message") },
    { title: "", cell: run },
  ];
  return table(columns, sessions, { none: "This project has no sessions yet." });
}

const stopButton = (run) => run?.outcome === "running" && button("Stop", () => post("background/stop", { run: run.id }), "danger");

function taskTable(project, tasks, runs) {
  const next = (task) => (task.next_run ? when(task.next_run) : task.schedule && h("span.muted", "after a session"));
  const outcome = (task) => [task.running && [badge("running", "accent"), " "], task.outcome, changesButton(project, task.run)];
  const controls = ({ task }) => [
    button("Backlog", () => showScope(project, task), "quiet"),
    stopButton(runs.find((run) => run.task === task)) || button("Run now", () => post("background/dream", { project, task })),
  ];
  const columns = [
    { title: "Task", class: "tight", cell: (task) => task.task },
    { title: "Schedule", class: "tight", cell: (task) => (task.schedule ? h("code", task.schedule) : task.fault ? badge("fault", "bad") : badge("off")) },
    { title: "Next run", class: "tight", cell: next },
    { title: "Last run", cell: (task) => (task.last_run ? when(task.last_run) : h("span.muted", "never")) },
    { title: "Outcome", class: "wide", cell: outcome },
    { title: "", class: "tight", cell: controls },
  ];
  return table(columns, tasks, { key: (task) => task.task });
}

function changeSets(project, page) {
  const columns = [
    { title: "When", cell: ({ time }) => (time ? when(time) : "–") },
    { title: "Run", class: "wide", cell: ({ run }) => h("code", run) },
    { title: "", class: "number", cell: ({ run, changes }) => button(counted(changes, "change"), () => showChanges(project, run), "link") },
  ];
  return [table(columns, page.rows, { key: ({ run }) => run }), pager(page, (to) => setQuery({ changed: to || null }))];
}

function runTable(project, runs) {
  const detail = (run) => [run.result, changesButton(project, run.run), run.cause && h("p.muted", run.cause)];
  const columns = [
    { title: "Started", cell: (run) => when(run.started_at) },
    { title: "Work", class: "tight", cell: (run) => [`${run.role} ${run.task}`, h("p.muted", run.model)] },
    { title: "Tokens", class: "number", cell: (run) => number(run.input_tokens + run.output_tokens) },
    { title: "Cost", class: "number", cell: (run) => cost(run.dollars) },
    { title: "Took", class: "number", cell: (run) => `${number(run.seconds)} s` },
    { title: "Outcome", cell: (run) => badge(run.outcome, TONES[run.outcome] ?? "bad") },
    { title: "Detail", class: "wide", cell: detail },
    { title: "", cell: stopButton },
  ];
  return table(columns, runs, { none: "No runs yet." });
}

function steps({ offset, size, more }) {
  const step = (label, to, possible) => h("button", { disabled: !possible, onclick: () => setQuery({ offset: to || null }) }, label);
  return (more || offset > 0) && h("div.pager", step("Newer", Math.max(offset - size, 0), offset), step("Older", offset + size, more));
}

const changesButton = (project, run) => run && [" ", button("Changes", () => showChanges(project, run), "link")];

async function showChanges(project, run) {
  const lines = await get("background/changes", { project, run });
  const onclick = (event) => event.target.closest("dialog").close();
  const name = ({ id, memory }) => (memory ? h("a", { href: link("memories", { id: memory }), onclick }, `Memory ${memory}`) : h("code", id));
  const body = h("ul.lines", { tabindex: 0 }, lines.map((line) => h("li", name(line), " ", line.undone && badge("undone"), change(line, true))));
  const submit = lines.some((line) => !line.undone) ? () => post("background/undo", { project, run }) : null;
  dialog({ title: `${counted(lines.length, "change")} in run ${run}`, body, submit, label: "Undo the run", kind: "danger" });
}

async function showScope(project, task) {
  const { scope, items } = await get("background/scope", { project, task });
  const body = [h("p.muted", `A run would take on: ${scope}.`), items.length > 0 && h("ul.lines", { tabindex: 0 }, items.map((item) => h("li", item)))];
  dialog({ title: `Backlog of ${task}`, body });
}
