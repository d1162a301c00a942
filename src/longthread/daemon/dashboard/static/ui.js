// The parts that pages are made of. A tone is "good", "warn", "bad" or "accent".
import { h, patch } from "./dom.js";
import { ago, number, time } from "./format.js";
import { refresh, setQuery } from "./router.js";

const TOAST_MS = 6000;

export const header = (title, detail, ...actions) =>
  h("header", h("div.heading", h("h1", title), detail && h("p.muted", detail)), h("div.actions", actions));

export const card = (title, body, ...actions) =>
  h("section.card", { key: title }, h("header", h("h2", title), h("div.actions", actions)), body);

export const stats = (...items) => h("div.stats", items);
export const stat = (label, value, detail) => h("div.stat", h("span", label), h("strong", value), h("small", detail));
export const badge = (text, tone) => h("span.badge", { class: tone }, text);
export const notice = (tone, ...children) => h("div.notice", { class: tone }, children);
export const empty = (...children) => h("p.empty", children);
export const when = (seconds) => h("time", { title: time(seconds) }, ago(seconds));
export const field = (label, control) => h("label.field", label, control);
export const facts = (pairs) => h("dl.facts", pairs.map(([name, value]) => [h("dt", name), h("dd", value)]));

/** Columns are { title, cell: (row) => nodes, class }. The classes "number" and "wide" set alignment and width. */
export function table(columns, rows, { key = (row) => row.id, none = "Nothing yet." } = {}) {
  if (!rows.length) return empty(none);
  const cells = (row) => columns.map((column) => h("td", { class: column.class }, column.cell(row)));
  return h(
    "div.scrolls",
    h(
      "table",
      h("thead", h("tr", columns.map((column) => h("th", { scope: "col", class: column.class }, column.title)))),
      h("tbody", rows.map((row) => h("tr", { key: key(row) }, cells(row)))),
    ),
  );
}

/** Moves through `total` rows. By default it keeps its place in the query's `offset`. */
export function pager({ offset, size, total }, go = (to) => setQuery({ offset: to || null })) {
  if (total <= size && !offset) return null;
  return h(
    "div.pager",
    h("span.muted", `${number(offset + 1)}–${number(Math.min(offset + size, total))} of ${number(total)}`),
    h("button", { disabled: !offset, onclick: () => go(Math.max(offset - size, 0)) }, "Previous"),
    h("button", { disabled: offset + size >= total, onclick: () => go(offset + size) }, "Next"),
  );
}

export function toast(text, tone) {
  const node = notice(tone, text);
  document.querySelector("#toasts").append(node);
  setTimeout(() => node.remove(), TOAST_MS);
}

/** Do something, show the text that it returns or the error that it throws, and refresh. */
export async function act(action) {
  try {
    const said = await action();
    if (typeof said === "string") toast(said, "good");
  } catch (error) {
    toast(error.message, "bad");
  }
  await refresh();
}

/** `kind` is "primary", "danger" or "quiet". It is dead until its action is done and the page shows the result. */
export function button(label, action, kind) {
  async function onclick({ currentTarget: node, detail: clicks }) {
    // The second click of two may land on another button, which has moved under the pointer.
    if (clicks > 1 || node.ariaDisabled) return;
    node.ariaDisabled = "true"; // not `disabled`, which would drop the focus
    await act(action);
    node.ariaDisabled = null;
  }
  return h("button", { type: "button", class: kind, onclick }, label);
}

/** Each is [href, whether it is the current one, ...label]. */
export const tabs = (label, each) =>
  h("nav.tabs", { "aria-label": label }, each.map(([href, current, ...name]) => h("a", { href, "aria-current": current && "true" }, name)));

/** A modal form, which no refresh touches. `submit` gets the named fields; if it throws, the form stays open. */
export function dialog({ title, body, submit, label = "Save", kind = "primary" }) {
  const problem = h("div.failure", { role: "alert" });
  const save = submit && h("button", { class: kind }, label);
  const close = h("button", { type: "button", onclick: () => node.close() }, submit ? "Cancel" : "Close");
  async function onsubmit(event) {
    event.preventDefault();
    if (!save || save.disabled) return;
    save.disabled = true;
    try {
      const said = await submit(Object.fromEntries(new FormData(form)));
      node.close();
      act(() => said);
    } catch (error) {
      patch(problem, notice("bad", error.message));
      save.disabled = false;
    }
  }
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && save?.click();
  const form = h("form", { onsubmit, onkeydown }, h("h2", title), body, problem, h("div.actions", close, save));
  const node = h("dialog", { "aria-label": title, onclose: () => node.remove() }, form);
  document.body.append(node);
  node.showModal();
}
