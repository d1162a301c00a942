// What has gone wrong, and the end of the daemon's log.
import { get } from "../api.js";
import { h } from "../dom.js";
import { textFilter } from "../filters.js";
import { link } from "../router.js";
import { card, empty, header, table, when } from "../ui.js";

const TONES = { ERROR: "bad", CRITICAL: "bad", WARNING: "warn" };

export default async function ({ query }) {
  const { path, lines, problems } = await get("logs/tail", { q: query.q });
  const columns = [
    { title: "When", cell: (problem) => when(problem.created_at) },
    { title: "Problem", class: "wide", cell: (problem) => problem.text },
    { title: "Session", cell: ({ session_id: id }) => id && h("a.mono", { href: link("session", { id }) }, id) },
  ];
  const none = (text) => (query.q ? "Nothing matches." : text);
  const shown = lines.map((line) => h("span", { class: TONES[line.split(" ", 3)[2]] }, line || " "));
  return [
    header("Logs", `The end of ${path}, with secrets taken out.`, textFilter("q", "Filter")),
    card("Problems", table(columns, problems, { key: (problem) => problem.created_at, none: none("Nothing has gone wrong.") })),
    card(
      "The daemon's log",
      lines.length
        ? h("pre.log", { tabindex: 0, "aria-label": "The daemon's log" }, h("div", shown))
        : empty(none("It is empty. A daemon that runs in a terminal logs there.")),
    ),
  ];
}
