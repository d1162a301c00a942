// The memories page's shelf of notes.
import { post } from "../api.js";
import { h } from "../dom.js";
import { badge, button, dialog, field, table, when } from "../ui.js";
import { offerUndo } from "./memory_actions.js";

export function noteTable(project, notes, none) {
  const wording = (note) => [
    h("p", note.text),
    note.condition && h("p.muted", `When: ${note.condition}`),
    note.evidence && h("p.muted", `Last check: ${note.evidence}`),
  ];
  const reopen = (id) => post("memories/reopen_note", { project, id });
  const close = async (id) => offerUndo(project, await post("memories/close_note", { project, id }), () => reopen(id));
  const controls = (note) =>
    note.closed_at
      ? button("Reopen", () => reopen(note.id))
      : [button("Edit", () => noteEditor(project, note), "quiet"), button("Close", () => close(note.id))];
  const columns = [
    { title: "Note", class: "wide", cell: wording },
    { title: "State", cell: (note) => (note.closed_at ? badge("closed") : note.due ? badge("due", "accent") : badge("waiting")) },
    { title: "Left", cell: (note) => when(note.created_at) },
    { title: "", class: "tight", cell: controls },
  ];
  return table(columns, notes, { none });
}

/** Without a note, it adds one. */
export function noteEditor(project, note) {
  const body = [
    field("Text", h("textarea", { name: "text", rows: 3, required: true }, note?.text)),
    field("Bring it up only once this holds", h("input", { name: "condition", value: note?.condition, placeholder: "the v2 client is released" })),
  ];
  const submit = (fields) =>
    note
      ? post("memories/edit_note", { project, id: note.id, replacing: [note.text, note.condition], ...fields })
      : post("memories/add_note", { project, ...fields });
  dialog({ title: note ? `Edit note ${note.id}` : "Add a note", body, submit });
}
