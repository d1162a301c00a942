// What the pages about one session share.
import { get } from "./api.js";
import { h } from "./dom.js";
import { link, setQuery } from "./router.js";
import { empty } from "./ui.js";

const MOST_KEPT = 300;
const kept = new Map();

export const titleOf = (session) => session.title || session.id;
export const noSessions = () =>
  empty("No sessions yet. In the project's folder, run ", h("code", "longthread run claude"), " or another agent. ", h("code", "longthread import"), " brings in earlier ones.");
export const sessionLink = (page, session) => link(page, { id: session.id, project: session.project });

/** It changes with a message, a rewind, a fold, a control or a purge. */
export const stampOf = ({ requests, tip, folds, revision, epoch }) => [requests, tip, folds, revision, epoch].join(" ");

/** Like `get`, but it asks again only when the stamp has changed. */
export async function getOnce(stamp, action, values) {
  const key = JSON.stringify([action, values]);
  if (kept.get(key)?.stamp === stamp) return kept.get(key).answer;
  const answer = await get(action, values);
  if (kept.size > MOST_KEPT) kept.clear();
  kept.set(key, { stamp, answer });
  return answer;
}

/** The session in the address. With none it goes to the project's latest, so that a newer one cannot take the page. */
export async function chosenSession({ project, query }) {
  const address = location.hash;
  const id = query.id ?? (project && (await get("session/choices", { project }))[0]?.id);
  if (!id) return null;
  const session = await get("session/status", { id });
  if ((!query.id || session.project !== project) && address === location.hash)
    setQuery({ id, project: session.project }, { replace: true });
  return session;
}

export async function sessionPicker(page, session) {
  const recent = await get("session/choices", { project: session.project });
  const choices = recent.some(({ id }) => id === session.id) ? recent : [session, ...recent];
  const onchange = (event) => (location.hash = link(page, { id: event.target.value, project: session.project }));
  const option = (each) => h("option", { key: each.id, value: each.id, selected: each.id === session.id }, titleOf(each));
  return h("select.picker", { "aria-label": "Session", onchange }, choices.map(option));
}
