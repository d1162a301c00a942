// get("session/blocks", { id }) calls `blocks` in api/session.py. Both throw an Error that is fit to show.
// It is `refused` if the request was at fault, and not the daemon.

export const present = (values) => Object.entries(values).filter(([, value]) => value != null && value !== "");

export const get = (action, values = {}) => ask(`api/${action}?${new URLSearchParams(present(values))}`);

export const post = (action, values = {}) =>
  ask(`api/${action}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(values) });

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The daemon does not answer. `longthread dashboard` starts it.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error.message ?? answer.error), { refused: response.status === 422 });
  return answer;
}
