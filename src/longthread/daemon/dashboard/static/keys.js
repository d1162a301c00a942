// Shortcuts. Everything can also be reached with Tab, since every control is a native one.
import { h } from "./dom.js";
import { PAGES } from "./pages.js";
import { link } from "./router.js";
import { dialog } from "./ui.js";

let previous;

export function showKeys() {
  const keys = [
    ...PAGES.map((page) => [`g ${page.key}`, page.title]),
    ["j k", "Next and previous row"],
    ["/", "The page's search field"],
    ["← →", "Along a chart"],
    ["Ctrl Enter", "Save an edit"],
    ["Esc", "Close a dialog"],
  ];
  const rows = keys.map(([names, what]) => [h("dt", names.split(" ").map((name) => h("kbd", name))), h("dd", what)]);
  dialog({ title: "Keyboard", body: h("dl.facts", rows) });
}

function step(by) {
  const rows = [...document.querySelectorAll("main tbody tr, main summary")]
    .map((row) => (row.matches("summary") ? row : row.querySelector("a, button, input")))
    .filter((row) => row?.checkVisibility());
  const here = document.activeElement.closest("tr, summary");
  rows[rows.findIndex((row) => here?.contains(row)) + by]?.focus();
}

addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const page = previous === "g" && PAGES.find((each) => each.key === event.key);
  previous = event.key;
  if (page) location.hash = link(page.name);
  else if (event.key === "?") showKeys();
  else if (event.key === "/") document.querySelector("main input[type=search]")?.focus();
  else if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
});
