// Controls whose value lives in the address.
import { h } from "./dom.js";
import { route, setQuery } from "./router.js";

const follow = (event) => setQuery({ [event.target.name]: event.target.value, offset: null }, { replace: true });

/** `choices` are values, or [value, label] pairs. */
export const options = (choices, chosen) =>
  choices
    .map((choice) => (Array.isArray(choice) ? choice : [choice, choice]))
    .map(([value, label]) => h("option", { key: value, value, selected: String(value) === String(chosen ?? "") }, label));

/** With `oninput: null` it waits for its form to be sent. */
export function textFilter(name, label, attributes) {
  const value = route().query[name];
  const common = { key: name, name, value, placeholder: label, "aria-label": label, autocomplete: "off" };
  return h("input.filter", { ...common, type: "search", oninput: follow, ...attributes });
}

export function choiceFilter(name, label, choices, attributes) {
  const common = { key: name, name, "aria-label": label, onchange: follow };
  return h("select.filter", { ...common, ...attributes }, options(choices, route().query[name]));
}

// Drawing again keeps what was typed, which is wrong once a link or Back has changed the address.
addEventListener("hashchange", (event) => {
  if (event.newURL !== location.href) return;
  for (const control of document.querySelectorAll("main .filter")) {
    const value = route().query[control.name] ?? "";
    if (control.value !== value) control.value = value;
  }
});
