// The shelves of memories, and what can be done to many at once.
import { get } from "../api.js";
import { h } from "../dom.js";
import { choiceFilter, textFilter } from "../filters.js";
import { number } from "../format.js";
import { link } from "../router.js";
import { button, empty, header, pager, table, tabs, when } from "../ui.js";
import { badges, editor, lastAction } from "./memory_actions.js";
import { doubt, memoryPage } from "./memory_detail.js";
import { selection } from "./memory_selection.js";
import { noteEditor, noteTable } from "./notes.js";

const SHELVES = {
  facts: ["Facts", "No memories yet. Add one, or ask your agent to remember something."],
  doubtful: ["Doubtful", "No memory's code has changed."],
  primers: ["Primers", "The dreamer writes a primer for a question that keeps coming up."],
  overview: ["Architecture", "The dreamer's maintain-docs task keeps notes on the project's folders here."],
  profile: ["Your profile", "What holds for you in every project is kept here."],
  notes: ["Notes", "No open notes."],
};

export default async function ({ project, query }) {
  if (!project) return [header("Memories"), empty("There is no project yet.")];
  if (query.id) return memoryPage(project, query.id);
  const shelf = Object.hasOwn(SHELVES, query.shelf) ? query.shelf : "facts";
  const { q, category, state, status, offset } = query;
  const filter = { project, shelf, q, category, state, status };
  const found = await get("memories/listing", { ...filter, offset });
  const none = q || category || state || status ? "Nothing matches." : SHELVES[shelf][1];
  const start = shelf === "profile" ? { scope: "user", shareable: false } : found.categories.includes(shelf) ? { category: shelf } : {};
  const add =
    shelf === "notes"
      ? button("Add a note", () => noteEditor(project), "primary")
      : button("Add a memory", () => editor(project, start, found.categories), "primary");
  return [
    header("Memories", "What every new session in this project starts with.", add),
    shelves(shelf, found.counts),
    h("div.toolbar", textFilter("q", "Filter by words or file"), filters(shelf, found.categories)),
    lastAction(project),
    contents(filter, found, none),
    pager(found.page),
  ];
}

function shelves(current, counts) {
  const count = (shelf) => h("span.badge", { class: shelf === "doubtful" && counts[shelf] > 0 && "warn" }, number(counts[shelf] ?? 0));
  const tab = ([shelf, [title]]) => [link("memories", { shelf }), shelf === current, title, count(shelf)];
  return tabs("Kinds of memory", Object.entries(SHELVES).map(tab));
}

function filters(shelf, categories) {
  if (shelf === "doubtful") return null;
  if (shelf === "notes") return choiceFilter("status", "Status", [["", "Open"], ["archived", "Closed"]]);
  return [
    shelf === "facts" &&
      choiceFilter("category", "Category", [["", "Any category"], ...categories.filter((name) => !SHELVES[name])]),
    choiceFilter("state", "State", [["", "Any state"], "anchored", "doubtful", "unmapped", "independent"]),
    choiceFilter("status", "Status", [["", "Active"], ["archived", "Archived"], ["deleted", "Deleted"]]),
  ];
}

function contents(filter, found, none) {
  const { project, shelf } = filter;
  if (shelf === "notes") return h("section.card", { key: shelf }, noteTable(project, found.notes, none));
  if (!found.memories.length) return h("section.card", empty(none));
  if (shelf === "doubtful") return found.memories.map((memory) => doubt(project, memory, found.categories));
  const { column, bar } = selection(filter, found);
  const columns = [
    column,
    { title: "Memory", class: "wide", cell: wording },
    { title: "State", cell: (memory) => h("div.badges", badges(memory)) },
    { title: "Category", cell: (memory) => memory.category },
    { title: "Importance", class: "number", cell: (memory) => memory.importance },
    { title: "Changed", cell: (memory) => when(memory.updated_at) },
  ];
  return h("section.card.selectable", { key: shelf }, bar, table(columns, found.memories));
}

const wording = (memory) => [
  h("a.plain", { href: link("memories", { id: memory.id }) }, memory.text),
  memory.files.length > 0 && h("div.mono.muted", memory.files.join(", ")),
];
