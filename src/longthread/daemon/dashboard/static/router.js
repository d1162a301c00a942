// The address is #/PAGE?QUERY, so every state that matters can be reloaded and gone back to.
import { present } from "./api.js";

export function route() {
  const [, page, query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  return { page: page || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** An href for a page, in the present project unless the query names another. */
export function link(page, query = {}) {
  return `#/${page}?${new URLSearchParams(present({ project: route().query.project, ...query }))}`;
}

/** Change part of this page's query. Null removes a key. `replace` adds no step to the history, as suits typing. */
export function setQuery(changes, { replace = false } = {}) {
  const { page, query } = route();
  location[replace ? "replace" : "assign"](link(page, { ...query, ...changes }));
}

/** Ask for the page to be drawn again now. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}
