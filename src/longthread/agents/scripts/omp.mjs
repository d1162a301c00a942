// The extension that `longthread run omp` loads: once for the main session, and once for each subagent.

import { addCommands, addTools, keepNoTailWhenLeaving } from "./pi_extras.mjs";
import { REQUEST_CLASS, SESSION, reroute } from "./reroute.mjs";
import { rerouteHttps } from "./reroute_https.mjs";

const STATE = Symbol.for("longthread.omp");
const REMEMBERED = 64; // requests; a retry sends one again without announcing it

export default async function longthread(pi) {
  if (!globalThis[STATE]) {
    globalThis[STATE] = { announced: [] };
    reroute(label);
    rerouteHttps(label);
  }
  announceRequests(pi);
  await addTools(pi, { loadMode: "essential", approval: "read" });
  addCommands(pi);
  keepNoTailWhenLeaving(pi);
}

// Sessions run side by side in one process, and `fetch` is not told whose call it makes. So each session announces
// its requests, and a body is known by its last messages.
function announceRequests(pi) {
  const { announced } = globalThis[STATE];
  let isCompacting = false;
  let latest;
  let hasWarned = false;

  // Not by the `context` event: any handler of that makes Oh My Pi stop moving its cache marks.
  for (const event of ["session_before_compact", "session_compact", "before_agent_start", "turn_start"]) {
    pi.on(event, () => {
      isCompacting = event === "session_before_compact";
    });
  }
  pi.on("before_provider_request", ({ payload }, context) => {
    const requestClass = isCompacting ? "compaction" : context.isIdle() ? "auxiliary" : "main";
    latest = { session: context.sessionManager.getSessionId(), requestClass, ending: endingOf(payload), isSent: false };
    announced.splice(0, announced.push(latest) - REMEMBERED);
  });
  pi.on("agent_end", (_event, context) => {
    if (hasWarned || !latest || latest.isSent) return;
    hasWarned = true;
    const provider = context.model?.provider;
    const fix = provider === "anthropic" ? "Upgrade Bun and Oh My Pi" : "Start `omp` by itself for this provider";
    const warning = `The calls to ${provider} do not go through longthread, so nothing is folded. ${fix}.`;
    if (context.hasUI) context.ui.notify(warning, "warning");
    else console.error(warning);
  });
}

function endingOf({ messages, input, contents }) {
  const wellFormed = (_key, value) => (typeof value === "string" ? value.toWellFormed() : value);
  return JSON.stringify([messages ?? input ?? contents].flat().slice(-2), wellFormed).slice(1, -1);
}

function label(headers, body) {
  const text = body instanceof Uint8Array ? new TextDecoder().decode(body) : String(body);
  const matches = globalThis[STATE].announced.filter(({ ending }) => text.includes(`${ending}]`));
  const request = matches.find(({ isSent }) => !isSent) ?? matches.at(-1);
  if (!request) return;
  request.isSent = true;
  headers.set(SESSION, request.session);
  headers.set(REQUEST_CLASS, request.requestClass);
}
