// Changing memories, from the list and from a memory's own page.
import { post } from "../api.js";
import { h } from "../dom.js";
import { options } from "../filters.js";
import { number } from "../format.js";
import { badge, button, dialog, field, notice } from "../ui.js";

const DONE = { confirm: "Confirmed", pin: "Pinned", unpin: "Unpinned", archive: "Archived", restore: "Restored", delete: "Deleted" };
const NEW = { text: "", category: "rules", importance: 3, scope: "project", shareable: true };
let last = null; // it outlasts a change of filter or page

export const seen = ({ id, version, stamp }) => ({ id, version, stamp });

export const badges = (memory) => [
  !(memory.unchecked && memory.state === "anchored") && badge(memory.state, { anchored: "good", doubtful: "warn" }[memory.state]),
  Boolean(memory.unchecked) && badge(memory.state === "anchored" ? `not checked: ${memory.unchecked}` : "not checked"),
  memory.pinned && badge("pinned", "accent"),
  memory.status !== "active" && badge(memory.status, "bad"),
];

export async function apply(project, verb, memories) {
  const { run, changed, refusals } = await post("memories/apply", { project, verb, memories: memories.map(seen) });
  const said = changed ? `${DONE[verb]} ${number(changed)} ${changed === 1 ? "memory" : "memories"}.` : "Nothing changed.";
  const undo = changed > 0 && (() => post("memories/undo", { project, target: run }));
  offerUndo(project, [said, ...refusals].join(" "), undo, refusals.length ? "warn" : "good");
}

export function offerUndo(project, said, undo, tone = "good") {
  last = { project, said, undo, tone };
}

/** What was done last in this project, with the way back. */
export function lastAction(project) {
  if (last?.project !== project) return null;
  const { said, undo, tone } = last;
  const dismiss = () => void (last = null);
  async function takeBack() {
    const outcome = await undo();
    dismiss();
    return outcome;
  }
  return notice(tone, h("header", { role: "status" }, said, h("div.actions", undo && button("Undo", takeBack), button("Dismiss", dismiss, "quiet"))));
}

/** A memory without an id is a new one. */
export function editor(project, given, categories) {
  const memory = { ...NEW, ...given };
  const choice = (label, name, choices) => field(label, h("select", { name }, options(choices, memory[name])));
  function submit({ files, ...values }) {
    // Only what was changed is sent: a text, even the same one, would vouch for a doubtful memory.
    const start = memory.id ? memory : {};
    const fields = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== String(start[name])));
    fields.files = files.split(",").map((file) => file.trim()).filter(Boolean);
    return memory.id ? post("memories/edit", { project, memory: seen(memory), fields }) : post("memories/add", { project, fields });
  }
  const body = [
    field("Text", h("textarea", { name: "text", rows: 5, required: true }, memory.text)),
    h(
      "div.toolbar",
      choice("Category", "category", [...new Set([...categories, memory.category])]),
      choice("Importance", "importance", [[5, "5, the highest"], 4, 3, 2, 1]),
      choice("Holds in", "scope", [["project", "this project"], ["user", "every project"]]),
      choice("Export", "shareable", [["true", "shareable"], ["false", "private"]]),
    ),
    field("Files, if the text does not name them", h("input", { name: "files", placeholder: "src/net.py::retry_delay, README.md" })),
  ];
  dialog({ title: memory.id ? `Edit memory ${memory.id}` : "Add a memory", body, submit });
}
