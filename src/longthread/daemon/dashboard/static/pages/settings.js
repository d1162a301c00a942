// config.toml as text, so that comments and layout stay as they are.
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { textFilter } from "../filters.js";
import { refresh } from "../router.js";
import { act, badge, button, card, header, notice, table } from "../ui.js";

const LAYERS = { user: "accent", project: "violet", environment: "warn" };
const editor = () => document.querySelector("#config");
const withPlainEnds = (text) => text.replace(/\r\n?/g, "\n");
let opened; // the file as it was when the edit began
let draft = null; // it outlasts a visit to another page
let fault = null;

addEventListener("beforeunload", (event) => draft !== null && event.preventDefault());

export default async function ({ project, query }) {
  const file = await get("settings/file", { project });
  if (draft === null) {
    opened = file.text;
    if (editor() && editor().value !== withPlainEnds(opened)) editor().value = opened;
  }
  const text = draft ?? opened;
  const rows = Math.min(Math.max(text.split("\n").length + 1, 10), 26);
  const body = [
    h("textarea", { id: "config", "aria-label": "config.toml", rows, spellcheck: "false", wrap: "off", oninput, onkeydown }, text),
    h(
      "div.stack",
      { role: "alert" },
      file.text !== opened && notice("warn", "The file has been changed elsewhere. Copy your edit, discard it, and make it again."),
      (fault ? [fault] : file.faults).map((each) => notice("bad", each)),
    ),
  ];
  const actions = [
    button("Discard", () => void (draft = fault = null), "quiet"),
    button("Check", () => send("check")),
    button("Save", save, "primary"),
  ];
  return [
    header("Settings", file.path, draft !== null && badge("not saved", "warn")),
    card("Your config", body, actions),
    card("Settings for this project", inForce(file.settings, query.q), textFilter("q", "Filter by key")),
  ];
}

function oninput(event) {
  const wasClean = draft === null;
  draft = event.target.value === withPlainEnds(opened) ? null : event.target.value;
  if (wasClean !== (draft === null)) refresh();
}

function onkeydown(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) act(save);
}

async function save() {
  const text = editor().value;
  const said = await send("save", { replacing: opened });
  if (said) {
    opened = opened.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
    draft = editor()?.value === text ? null : draft; // more may have been typed meanwhile
  }
  return said;
}

/** A fault stays on the page, and the line that it names is selected. */
async function send(action, values) {
  fault = null;
  try {
    return await post(`settings/${action}`, { text: editor().value, ...values });
  } catch (error) {
    fault = error.message;
    const [, line] = fault.match(/\bline (\d+)/) ?? [];
    if (line) select(editor(), line - 1);
  }
}

function select(area, index) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[index]?.length ?? 0));
  area.scrollTop = (area.scrollHeight * index) / lines.length - area.clientHeight / 2;
}

function inForce(settings, q = "") {
  const shown = settings.filter(({ key }) => key.toLowerCase().includes(q.toLowerCase()));
  const columns = [
    { title: "Key", class: "tight", cell: ({ key }) => h("code", key) },
    { title: "Value", class: "wide", cell: ({ value, caveat }) => [h("code", value), caveat && h("p", badge(caveat[0], "warn"), " ", h("span.muted", caveat[1]))] },
    { title: "From", cell: ({ layer }) => badge(layer, LAYERS[layer]) },
  ];
  const ownFirst = shown.toSorted((a, b) => (a.layer === "default") - (b.layer === "default"));
  const none = settings.length ? "No key matches." : "The config has a fault. The daemon goes on with the last good one.";
  return table(columns, ownFirst, { key: ({ key }) => key, none });
}
