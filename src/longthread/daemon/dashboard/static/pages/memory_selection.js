// Selecting memories across the pages of one list, and acting on them at once.
import { get } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { refresh } from "../router.js";
import { button } from "../ui.js";
import { apply, seen } from "./memory_actions.js";

const VERBS = { active: ["Confirm", "Pin", "Unpin", "Archive", "Delete"], archived: ["Restore", "Delete"], deleted: ["Restore"] };
const selected = new Map();
let list;

/** `filter` names the list. Another list starts with nothing selected, so that nothing out of sight is changed. */
export function selection(filter, { memories, page }) {
  if (list !== JSON.stringify(filter)) selected.clear();
  list = JSON.stringify(filter);
  const select = (each) => each.forEach((memory) => selected.set(memory.id, seen(memory)));
  select(memories.filter(({ id }) => selected.has(id))); // as they are shown now

  function box(label, each) {
    function onchange(event) {
      if (event.target.checked) select(each);
      else each.forEach(({ id }) => selected.delete(id));
      refresh();
    }
    return h("input", { type: "checkbox", "aria-label": label, checked: each.every(({ id }) => selected.has(id)), onchange });
  }
  async function toSelected(verb) {
    if (!selected.size) return;
    await apply(filter.project, verb.toLowerCase(), [...selected.values()]);
    selected.clear();
  }
  const actions = [
    h("span", `${number(selected.size)} selected`),
    (VERBS[filter.status] ?? VERBS.active).map((verb) => button(verb, () => toSelected(verb), verb === "Delete" ? "danger" : null)),
    button("Clear", () => selected.clear(), "quiet"),
    selected.size < page.total &&
      button(`Select all ${number(page.total)}`, async () => select(await get("memories/listing", { ...filter, whole: true })), "quiet"),
  ];
  return {
    column: { title: box("Select this page", memories), cell: (memory) => box(`Select memory ${memory.id}`, [memory]) },
    bar: h(
      "div.bulk",
      selected.size
        ? h("div.actions", { role: "group", "aria-label": "Selected" }, actions)
        : h("span.muted", "Select memories to change several at once."),
    ),
  };
}
