import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, dollars, number, percent, short } from "../format.js";
import { messageLink } from "../original.js";
import { link } from "../router.js";
import { getOnce, noSessions, titleOf } from "../sessions.js";
import { badge, card, facts, header, notice, pager, stat, stats, table, when } from "../ui.js";

const TOTALS_MS = 15_000; // they read every recent session

export default async function overview({ project, projects, query }) {
  const current = projects.find(({ id }) => id === project);
  const [totals, problems, sessions, recent] = await Promise.all([
    getOnce(Math.floor(Date.now() / TOTALS_MS), "overview/totals"),
    get("overview/problems"),
    current && get("overview/sessions", { project, offset: query.offset }),
    current && getOnce(`${current.sessions} ${current.updated_at}`, "overview/recent", { project }),
  ]);
  const { all } = totals;
  const health = problems.length ? badge(counted(problems.length, "problem"), "bad") : badge("Nothing is failing", "good");
  return [
    header("Overview", `Sessions used in the last ${totals.days} days, in all projects`, health),
    problems.length > 0 && h("div.stack", problems.map(problem)),
    stats(
      stat("Net saving", percent(all.net_saving), "of input cost, estimated"),
      stat("Saved", dollars(all.net_saving_dollars), all.background_tokens ? `after ${short(all.background_tokens)} background tokens` : "where prices are known"),
      stat("Sessions", number(all.sessions), counted(all.requests, "request")),
      stat("Messages kept", number(all.messages), counted(all.folds, "fold")),
    ),
    current?.sessions
      ? card(`Sessions in ${current.name}`, [sessionTable(sessions.rows), pager({ ...sessions, total: current.sessions })])
      : card(current ? `Sessions in ${current.name}` : "Sessions", noSessions()),
    recent?.length > 0 && card("Recent work", recent.map(work)),
    current && card("Projects", projectTable(projects, totals.projects)),
  ];
}

const problem = ({ text, created_at, session_id }) =>
  notice("bad", text, " ", h("small", when(created_at)), " ", session_id && h("a", { href: link("session", { id: session_id }) }, "Session"));

function work({ id, agent, used, asked, answer, changed }) {
  const request = ({ ref, text }) => h("a.clip", { href: messageLink(id, ref) }, text);
  const rows = [
    ["Session", [h("a.mono", { href: link("session", { id }) }, id), ` · ${agent} · `, when(used)]],
    asked.length > 0 && ["Asked", asked.map(request)],
    answer && ["Last answer", answer],
    changed.length > 0 && ["Changed", h("code", changed.join(", "))],
  ];
  return h("div.work", { key: id }, facts(rows.filter(Boolean)));
}

const figure = (title, cell) => ({ title, class: "number", cell });

function sessionTable(rows) {
  const name = (row) => h("a.clip", { href: link("session", { id: row.id }) }, titleOf(row));
  const columns = [
    { title: "Session", class: "wide", cell: name },
    { title: "Agent", class: "number", cell: (row) => [row.agent || "–", " ", row.paused && badge("paused", "warn")] },
    figure("Messages", (row) => number(row.messages)),
    figure("History", (row) => short(row.history_tokens)),
    figure("View", (row) => short(row.view_tokens)),
    figure("Cache hits", (row) => h("a", { href: link("cache", { id: row.id }) }, percent(row.cache_hit_rate))),
    figure("Net saving", (row) => percent(row.net_saving)),
    figure("Last used", (row) => when(row.used)),
  ];
  return table(columns, rows);
}

function projectTable(projects, totals) {
  const name = (row) => h("a.clip", { href: link("overview", { project: row.id }) }, row.name);
  const columns = [
    { title: "Project", class: "wide", cell: name },
    figure("Sessions", (row) => number(row.sessions)),
    figure("Net saving", (row) => percent(totals[row.id]?.net_saving)),
    figure("Saved", (row) => dollars(totals[row.id]?.net_saving_dollars)),
    figure("Last used", (row) => when(row.updated_at)),
  ];
  return table(columns, projects);
}
