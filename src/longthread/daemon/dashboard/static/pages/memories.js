// The shelves of memories, and what can be done to many at once.
import { get } from "../api.js";
import { h } from "../dom.js";
import { choiceFilter, textFilter } from "../filters.js";
import { number } from "../format.js";
import { link } from "../router.js";
import { button, empty, header, pager, table, when } from "../ui.js";
import { apply, badges, editor, lastAction } from "./memory_actions.js";
import { doubt, memoryPage } from "./memory_detail.js";
import { addNote, noteTable } from "./notes.js";

const SHELVES = {
  facts: ["Facts", "No memories yet. Add one, or ask your agent to remember something."],
  doubtful: ["Doubtful", "No memory's code has changed."],
  primers: ["Primers", "The dreamer writes a primer for a question that keeps coming up."],
  overview: ["Architecture", "The dreamer's maintain-docs task keeps notes on the project's folders here."],
  profile: ["Your profile", "What holds for you in every project is kept here."],
  notes: ["Notes", "No open notes."],
};
const boxes = () => [...document.querySelectorAll("main tbody input[type=checkbox]")];

export default async function ({ project, query }) {
  if (!project) return [header("Memories"), empty("There is no project yet.")];
  if (query.id) return memoryPage(project, query.id);
  const shelf = Object.hasOwn(SHELVES, query.shelf) ? query.shelf : "facts";
  const { q, category, state, status, offset } = query;
  const found = await get("memories/listing", { project, shelf, q, category, state, status, offset });
  const none = q || category || state || status ? "Nothing matches." : SHELVES[shelf][1];
  const start = shelf === "profile" ? { scope: "user", shareable: false } : found.categories.includes(shelf) ? { category: shelf } : {};
  const add =
    shelf === "notes"
      ? button("Add a note", () => addNote(project), "primary")
      : button("Add a memory", () => editor(project, start, found.categories), "primary");
  return [
    header("Memories", "What every new session in this project starts with.", add),
    tabs(shelf, found.counts),
    h("div.toolbar", textFilter("q", "Filter by words or file"), filters(shelf, found.categories)),
    lastAction(project),
    contents(project, shelf, found, status, none),
    pager(found.page),
  ];
}

function tabs(current, counts) {
  const tab = ([shelf, [title]]) =>
    h(
      "a",
      { key: shelf, href: link("memories", { shelf }), "aria-current": shelf === current && "true" },
      title,
      h("span.badge", { class: shelf === "doubtful" && counts[shelf] > 0 && "warn" }, number(counts[shelf] ?? 0)),
    );
  return h("nav.tabs", { "aria-label": "Kinds of memory" }, Object.entries(SHELVES).map(tab));
}

function filters(shelf, categories) {
  if (shelf === "notes" || shelf === "doubtful") return null;
  return [
    shelf === "facts" &&
      choiceFilter("category", "Category", [["", "Any category"], ...categories.filter((name) => !SHELVES[name])]),
    choiceFilter("state", "State", [["", "Any state"], "anchored", "doubtful", "unmapped", "independent"]),
    choiceFilter("status", "Status", [["", "Active"], ["archived", "Archived"], ["deleted", "Deleted"]]),
  ];
}

function contents(project, shelf, found, status, none) {
  if (shelf === "notes") return h("section.card", { key: shelf }, noteTable(project, found.notes, none));
  if (!found.memories.length) return h("section.card", empty(none));
  if (shelf === "doubtful") return found.memories.map((memory) => doubt(project, memory, found.categories));
  const selectAll = (event) => boxes().forEach((box) => (box.checked = event.target.checked));
  const columns = [
    {
      title: h("input", { type: "checkbox", "aria-label": "Select all", onchange: selectAll }),
      cell: ({ id }) => h("input", { type: "checkbox", value: id, "aria-label": `Select memory ${id}` }),
    },
    { title: "Memory", class: "wide", cell: wording },
    { title: "State", cell: (memory) => h("div.badges", badges(memory)) },
    { title: "Category", cell: (memory) => memory.category },
    { title: "Importance", class: "number", cell: (memory) => memory.importance },
    { title: "Changed", cell: (memory) => when(memory.updated_at) },
  ];
  return h("section.card.selectable", { key: shelf }, bulk(project, found.memories, status), table(columns, found.memories));
}

const wording = (memory) => [
  h("a.plain", { href: link("memories", { id: memory.id }) }, memory.text),
  memory.files.length > 0 && h("div.mono.muted", memory.files.join(", ")),
];

function bulk(project, memories, status) {
  const verbs = { archived: ["Restore", "Delete"], deleted: ["Restore"] }[status];
  async function toSelected(verb) {
    const chosen = new Set(boxes().filter((box) => box.checked).map((box) => Number(box.value)));
    await apply(project, verb, memories.filter(({ id }) => chosen.has(id)));
    for (const box of document.querySelectorAll("main input[type=checkbox]")) box.checked = false;
  }
  const action = (verb) => button(verb, () => toSelected(verb.toLowerCase()), verb === "Delete" ? "danger" : null);
  return h(
    "div.bulk",
    h("span.muted", "Select memories to change several at once."),
    h("div.actions", { role: "group", "aria-label": "Selected" }, (verbs ?? ["Confirm", "Pin", "Unpin", "Archive", "Delete"]).map(action)),
  );
}
