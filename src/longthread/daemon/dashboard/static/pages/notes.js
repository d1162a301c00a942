// The memories page's shelf of notes.
import { post } from "../api.js";
import { h } from "../dom.js";
import { badge, button, dialog, field, table, when } from "../ui.js";

export function noteTable(project, notes, none) {
  const wording = (note) => [
    h("p", note.text),
    note.condition && h("p.muted", `When: ${note.condition}`),
    note.evidence && h("p.muted", `Last check: ${note.evidence}`),
  ];
  const columns = [
    { title: "Note", class: "wide", cell: wording },
    { title: "State", cell: (note) => (note.due ? badge("due", "accent") : badge("waiting")) },
    { title: "Left", cell: (note) => when(note.created_at) },
    { title: "", cell: ({ id }) => button("Close", () => post("memories/close_note", { project, id })) },
  ];
  return table(columns, notes, { none });
}

export function addNote(project) {
  const body = [
    field("Text", h("textarea", { name: "text", rows: 3, required: true })),
    field("Bring it up only once this holds", h("input", { name: "condition", placeholder: "the v2 client is released" })),
  ];
  dialog({ title: "Add a note", body, submit: (fields) => post("memories/add_note", { project, ...fields }) });
}
