// One change to a memory, or another change by the dreamer.
import { h } from "./dom.js";

/** The text is given when it has changed, and always if `withText`. */
export function change({ what, reason, before, after }, withText) {
  const reworded = before !== after;
  return h(
    "div.change",
    (what || reason) && h("p", what, what && reason && " · ", h("span.muted", reason)),
    reworded && before && h("p", h("del", before)),
    reworded ? h("p", h("ins", after)) : withText && after && h("p", after),
  );
}
