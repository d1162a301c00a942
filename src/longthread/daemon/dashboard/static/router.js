// The address is #/PAGE?QUERY, so every state that matters can be reloaded and gone back to.
import { present } from "./api.js";

export function route() {
  const [, page, query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  return { page: page || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

const sessionKey = (page) => (page === "session" || page === "cache" ? "id" : "session");

/** An href for a page. The present project and session go along, unless the query names others. */
export function link(page, query = {}) {
  const here = route();
  const { project = here.query.project } = query;
  const session = String(project) === here.query.project ? here.query[sessionKey(here.page)] : null;
  return `#/${page}?${new URLSearchParams(present({ project, [sessionKey(page)]: session, ...query }))}`;
}

/** Change part of this page's query. Null removes a key. `replace` adds no step to the history, as suits typing. */
export function setQuery(changes, { replace = false } = {}) {
  const { page, query } = route();
  location[replace ? "replace" : "assign"](link(page, { ...query, ...changes }));
}

let draw;

export function drawWith(drawing) {
  draw = drawing;
}

/** Draw the page again now. The promise is settled once that is done. */
export const refresh = () => draw();
