// Showing a message, and opening one from wherever it is named.
import { get } from "./api.js";
import { h } from "./dom.js";
import { link } from "./router.js";
import { badge, button, dialog } from "./ui.js";

const SPEAKER_TONES = { user: "accent", assistant: "blue" };

export const speakerBadge = (speaker) => badge(speaker, SPEAKER_TONES[speaker]);

/** The words of `q` are marked in the message. */
export const messageLink = (id, ref, q) => link("session", { id, tab: "messages", ref, q });

export const messageButton = (id, ref, q) => button(h("code", `${id} ${ref}`), () => showMessage(id, ref, q), "link");

export function originalText(id, ref, { text, cut }, q) {
  return [
    h("pre.original", { tabindex: 0 }, marked(text, q)),
    cut && h("p.muted", "This is the start. For all of it: ", h("code", `longthread expand ${id} ${ref}`)),
  ];
}

export function marked(text, q) {
  // Two characters make a word in scripts without spaces.
  const words = q?.normalize().match(/[\p{L}\p{N}_]{3,}|\p{Lo}{2}/gu);
  if (!words) return text;
  const forms = words.flatMap((word) => [word, word.normalize("NFD")]);
  return text.split(new RegExp(`(${forms.join("|")})`, "iu")).map((part, index) => (index % 2 ? h("mark", part) : part));
}

async function showMessage(id, ref, q) {
  const original = await get("session/original", { id, ref });
  const onclick = (event) => event.target.closest("dialog").close();
  const body = [originalText(id, ref, original, q), h("p", h("a", { href: messageLink(id, ref, q), onclick }, "Open the session"))];
  dialog({ title: `Message ${ref}`, body });
  document.querySelector("dialog mark")?.scrollIntoView({ block: "nearest" });
}
