// Blocks open to lower blocks, those to messages, and a message to its original. Only what is open is fetched.
import { post } from "../api.js";
import { h } from "../dom.js";
import { originalText, speakerBadge } from "../original.js";
import { refresh } from "../router.js";
import { getOnce, stampOf } from "../sessions.js";
import { badge, button, dialog, field, notice, pager } from "../ui.js";
import { pinButton } from "./session_text.js";

const AUTHOR_TONES = { historian: "violet", agent: "blue", user: "good" };
const opened = new Map(); // the offset of each open node's page

const preview = (text) => text.slice(0, 400).replace(/^m\d+ /gm, "").replace(/\n+/g, " · ");

export const outlineOf = (session) => getOnce(stampOf(session), "session/outline", { id: session.id });

export async function blockTree(session, blocks) {
  const tail = [h("b", "Not folded"), h("span.clip.muted", "The messages after the last fold, newest first")];
  const nodes = [...blocks.map((each) => block(session, each)), node(session, "tail", tail, (key) => messages(session, key))];
  return h("div.tree", await Promise.all(nodes));
}

async function node(session, name, summary, load) {
  const key = `${session.id} ${name}`;
  function ontoggle(event) {
    if (event.target.open === opened.has(key)) return;
    if (!opened.delete(key)) opened.set(key, 0);
    refresh();
  }
  const open = opened.has(key);
  const body = open && (await load(key).catch((error) => notice("bad", error.message)));
  return h("details", { key, open, ontoggle }, h("summary", summary), open && h("div.stack", body));
}

function block(session, shown) {
  const { id, messages: span, tier, author, text } = shown;
  const summary = [
    h("b.mono", id ?? "next"),
    h("code.muted", span),
    badge(author, AUTHOR_TONES[author]),
    tier > 1 && badge(`tier ${tier}`, "accent"),
    shown.waiting && badge("from the next fold", "warn"),
    h("span.clip", preview(text)),
  ];
  return node(session, id ?? span, summary, async (key) => [
    h("pre", { tabindex: 0 }, text),
    id && h("div.actions", button("Edit summary", () => edit(session, shown))),
    await (shown.children.length ? children(session, id) : messages(session, key, span)),
  ]);
}

async function children(session, parent) {
  const blocks = await getOnce(stampOf(session), "session/children", { id: session.id, block: parent });
  return h("div.tree", await Promise.all(blocks.map((each) => block(session, each))));
}

async function messages(session, key, span) {
  const asked = { id: session.id, span, offset: opened.get(key) };
  const page = await getOnce(stampOf(session), "session/messages", asked);
  function go(offset) {
    opened.set(key, offset);
    refresh();
  }
  return [h("div.tree", await Promise.all(page.rows.map((row) => message(session, key, row)))), pager(page, go)];
}

function message(session, parent, { ref, speaker, text }) {
  const { id } = session;
  const summary = [h("code.muted", ref), speakerBadge(speaker), h("span.clip", text)];
  return node(session, `${parent} ${ref}`, summary, async () => {
    const original = await getOnce(session.epoch, "session/original", { id, ref });
    return [originalText(id, ref, original), h("div.actions", pinButton(id, ref))];
  });
}

function edit(session, { id: block, messages, text }) {
  dialog({
    title: `Summary of ${block}`,
    body: field(`It stands for ${messages}. The originals do not change.`, h("textarea", { name: "text", rows: 16 }, text)),
    async submit(form) {
      if (form.text.trim() === text) return "Nothing was changed.";
      await post("session/edit", { id: session.id, block, text: form.text, replacing: text });
      return "Saved. The model gets your summary from the next fold.";
    },
  });
}
