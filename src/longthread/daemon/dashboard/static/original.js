// Opening one message from wherever it is named.
import { get } from "./api.js";
import { h } from "./dom.js";
import { link } from "./router.js";
import { button, dialog } from "./ui.js";

export const messageButton = (id, ref) => button(h("code", `${id} ${ref}`), () => showMessage(id, ref), "link");

async function showMessage(id, ref) {
  const { text, cut } = await get("session/original", { id, ref });
  const onclick = (event) => event.target.closest("dialog").close();
  const body = [
    h("pre", { tabindex: 0 }, text),
    cut && h("p.muted", "This is the start. For all of it: ", h("code", `longthread expand ${id} ${ref}`)),
    h("p", h("a", { href: link("session", { id }), onclick }, "Open the session")),
  ];
  dialog({ title: `Message ${ref}`, body });
}
