// One memory: its anchors, sources and history, and what has changed under it.
import { get, post } from "../api.js";
import { change } from "../change.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { messageButton } from "../original.js";
import { link } from "../router.js";
import { badge, button, card, dialog, facts, header, table, when } from "../ui.js";
import { apply, badges, editor, lastAction, seen } from "./memory_actions.js";

const LINE_TAGS = { "+": "ins", "-": "del", "@": "span.muted" };

export async function memoryPage(project, id) {
  const memory = await get("memories/show", { project, id });
  const source = ({ session, ref }) => h("div", messageButton(session, ref));
  const anchor = ({ place, changed }) => h("div", h("code", place), " ", changed && badge("changed", "warn"));
  const first = memory.history.at(-1);
  const about = facts([
    ["State", h("div.badges", badges(memory))],
    ["Category", memory.category],
    ["Importance", `${memory.importance} of 5`],
    ["Holds in", memory.scope === "user" ? "every project" : "this project"],
    ["Export", memory.shareable ? "shareable" : "private"],
    ["Anchors", memory.anchors.length ? memory.anchors.map(anchor) : "none"],
    ["Came from", [first && h("div", `Added by ${first.author}`), memory.saved_by && h("div", `Saved by ${memory.saved_by}`), memory.sources.map(source)]],
  ]);
  return [
    header(`Memory ${memory.id}`, h("a", { href: link("memories") }, "All memories"), actions(project, memory)),
    lastAction(project),
    h(
      "div.columns",
      h("section.card", h("p.wording", memory.text), about),
      memory.diffs.length > 0 && card("What has changed", memory.diffs.map(diff)),
    ),
    card("History", history(project, memory.history)),
  ];
}

/** A doubtful memory beside its diff. */
export function doubt(project, memory, categories) {
  const words = h(
    "div.stack",
    h("a.wording.plain", { href: link("memories", { id: memory.id }) }, memory.text),
    h(
      "div.actions",
      button("It still holds", () => apply(project, "confirm", [memory])),
      button("Edit", () => editor(project, memory, categories)),
      button("Archive", () => apply(project, "archive", [memory])),
    ),
  );
  return h("section.card", { key: memory.id }, h("div.columns", words, h("div.stack", memory.diffs.map(diff))));
}

function diff({ place, gone, note, lines, more }) {
  const shown = lines.map((line) => h(LINE_TAGS[line[0]] ?? "span", line));
  return h(
    "div.stack",
    h("p", h("code", place), " ", gone && badge("gone", "bad"), note),
    lines.length
      ? h("pre.diff", { tabindex: 0 }, shown, more > 0 && h("span.muted", `and ${counted(more, "more line")}`))
      : !note && h("p.muted", "There is no diff: the code was too long to keep, or only a secret in it has changed."),
  );
}

function actions(project, memory) {
  const does = (label, verb, kind) => button(label, () => apply(project, verb, [memory]), kind);
  if (memory.status === "deleted") return [does("Restore", "restore"), button("Purge", () => purge(project, memory), "danger")];
  return [
    memory.state === "doubtful" && does("It still holds", "confirm", "primary"),
    button("Edit", () => editor(project, memory, memory.categories)),
    memory.pinned ? does("Unpin", "unpin") : does("Pin", "pin"),
    memory.status === "active" ? does("Archive", "archive") : does("Restore", "restore"),
    does("Delete", "delete", "danger"),
  ];
}

function purge(project, memory) {
  async function submit() {
    const said = await post("memories/purge", { project, memory: seen(memory) });
    location.replace(link("memories"));
    return said;
  }
  const body = h("p", "Its text and history are erased. This cannot be undone.");
  dialog({ title: `Purge memory ${memory.id}`, body, submit, label: "Purge", kind: "danger" });
}

function history(project, changes) {
  const undo = ({ id }) => button(`Undo ${id}`, () => post("memories/undo", { project, target: id }), "quiet");
  return table(
    [
      { title: "When", cell: (each) => when(each.time) },
      { title: "By", class: "tight", cell: (each) => each.author },
      { title: "Change", class: "wide", cell: (each) => change(each) },
      { title: "", class: "number", cell: (each) => (each.undone ? badge("undone") : undo(each)) },
    ],
    changes,
  );
}
