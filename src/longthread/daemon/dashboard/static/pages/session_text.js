// The session page's tabs for reading: one message among its neighbours, and the view.
import { post } from "../api.js";
import { h } from "../dom.js";
import { textFilter } from "../filters.js";
import { messageLink, originalText, speakerBadge } from "../original.js";
import { setQuery } from "../router.js";
import { getOnce, stampOf } from "../sessions.js";
import { button, card, empty, notice, pager } from "../ui.js";

export const pinButton = (id, ref) =>
  button("Pin this message", () => post("session/pin", { id, ref }).then(() => `Pinned ${ref}, from the next message on.`));

export async function messagesTab(session, { ref, q }) {
  const { id } = session;
  function onsubmit(event) {
    event.preventDefault();
    setQuery({ ref: event.target.ref.value.trim() });
  }
  const goTo = h("form.toolbar", { onsubmit }, textFilter("ref", "Go to a ref, such as m42", { oninput: null }), h("button", "Go"));
  const found = await getOnce(stampOf(session), "session/around", { id, ref }).catch((error) => ({ error }));
  if (found.error) return [goTo, notice("bad", found.error.message)];
  const { before, message, after, left } = found;
  const neighbour = (row) =>
    h("a.neighbour.plain", { key: row.ref, href: messageLink(id, row.ref, q) }, h("code.muted", row.ref), speakerBadge(row.speaker), h("span.clip", row.text));
  const step = (label, row) => h("button", { disabled: !row, onclick: () => setQuery({ ref: row.ref }) }, label);
  const current = h(
    "div.current.stack",
    { key: message.ref },
    h("header", h("div.actions", h("b.mono", message.ref), speakerBadge(message.speaker)), !left && pinButton(id, message.ref)),
    originalText(id, message.ref, message, q),
  );
  return [
    goTo,
    left && notice("warn", "This message is not on the session's present branch, so the model no longer sees it."),
    card("Messages", h("div.thread", before.map(neighbour), current, after.map(neighbour)), step("Previous", before.at(-1)), step("Next", after[0])),
  ];
}

export async function viewTab(session, { offset }) {
  const page = await getOnce(session.requests, "session/view_text", { id: session.id, offset });
  const part = ({ name, text, cut }, index) =>
    h(
      "div.stack",
      { key: page.offset + index },
      h("div", speakerBadge(name)),
      h("pre", { tabindex: 0 }, text),
      cut && h("p.muted", "This is the start. For all of it: ", h("code", "longthread view")),
    );
  return card("What the model got with the last request", page.total ? [page.rows.map(part), pager(page)] : empty("There is no view yet."));
}
