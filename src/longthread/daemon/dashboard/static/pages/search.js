// Each search starts a process, so one is made only when it is asked for.
import { get } from "../api.js";
import { h } from "../dom.js";
import { choiceFilter, textFilter } from "../filters.js";
import { marked, messageButton, messageLink } from "../original.js";
import { link, refresh, setQuery } from "../router.js";
import { badge, empty, header, notice, table, when } from "../ui.js";

const KINDS = [["", "Everything"], ["message", "Messages"], ["block", "Summaries"], ["memory", "Memories"], ["note", "Notes"], ["commit", "Commits"]];
const AGES = [["", "Any time"], ["1d", "Last day"], ["1w", "Last week"], ["30d", "Last 30 days"]];
let latest = {};

export default async function ({ project, query }) {
  if (!project) return [header("Search"), empty("There is no project yet.")];
  const { q, kind, since, file } = query;
  const send = { onchange: (event) => event.target.form.requestSubmit() };
  return [
    header("Search", "This project's sessions, memories, notes and commits, by meaning or by exact text."),
    h(
      "form.toolbar",
      { role: "search", onsubmit },
      textFilter("q", "A question, a name, a path or an error", { oninput: null, autofocus: true }),
      textFilter("file", "File or folder", { oninput: null, type: "text" }),
      choiceFilter("kind", "Kind", KINDS, send),
      choiceFilter("since", "Age", AGES, send),
      h("button.primary", "Search"),
    ),
    q?.trim() && results(searchFor({ project, q, kind, since, file }), q),
  ];
}

function onsubmit(event) {
  event.preventDefault();
  const before = location.href;
  setQuery(Object.fromEntries(new FormData(event.target)));
  if (location.href === before && (latest.found || latest.error)) {
    latest = {};
    refresh();
  }
}

function searchFor(values) {
  const key = JSON.stringify(values);
  if (latest.key !== key) {
    const search = (latest = { key });
    get("search/find", values)
      .then((found) => (search.found = found), (error) => (search.error = error.message))
      .then(refresh);
  }
  return latest;
}

function results({ found, error }, q) {
  if (error) return notice("bad", error);
  if (!found) return h("p.empty", { role: "status" }, "Searching…");
  const columns = [
    { title: "Kind", cell: (hit) => badge(hit.kind) },
    { title: "Match", class: "wide", cell: (hit) => [heading(hit, found.titles[hit.session], q), h("p", marked(hit.text, q))] },
    { title: "When", cell: (hit) => when(hit.time) },
  ];
  const key = (hit) => [hit.kind, hit.session, hit.ref].join(" ");
  return [found.notices.map((text) => notice("warn", text)), h("section.card", table(columns, found.hits, { key, none: "Nothing found." }))];
}

function heading(hit, title, q) {
  const name = hit.session ? `${hit.session} ${hit.ref}` : `${hit.kind} ${hit.ref.slice(0, 12)}`;
  const href = hit.session
    ? messageLink(hit.session, hit.ref, q)
    : { memory: link("memories", { id: hit.ref }), note: link("memories", { shelf: "notes" }) }[hit.kind];
  const opener = hit.kind === "message" ? messageButton(hit.session, hit.ref, q) : h(href ? "a.mono" : "code", { href }, name);
  return h("p", opener, " ", h("span.muted", hit.label, title && ` in “${title}”`), " ", hit.doubtful ? badge("doubtful", "warn") : Boolean(hit.caveat) && badge(hit.caveat));
}
