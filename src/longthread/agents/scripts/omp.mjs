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
// its requests, each with a piece of text by which its body is known.
function announceRequests(pi) {
  const { announced } = globalThis[STATE];
  let latest;
  let compaction;
  let hasWarned = false;

  function announce(context, requestClass, piece) {
    const request = { session: context.sessionManager.getSessionId(), requestClass, piece, isSent: false };
    announced.splice(0, announced.push(request) - REMEMBERED);
    return request;
  }

  // Not by the `context` event: any handler of that makes Oh My Pi stop moving its cache marks.
  pi.on("before_provider_request", ({ payload }, context) => {
    latest = announce(context, context.isIdle() ? "auxiliary" : "main", endingOf(payload));
  });
  // The requests for a summary come with no event of their own.
  pi.on("session_before_compact", (_event, context) => {
    compaction = announce(context, "compaction", '"<conversation>');
  });
  for (const event of ["session_compact", "session_before_tree", "session_switch", "before_agent_start"]) {
    pi.on(event, () => {
      if (announced.includes(compaction)) announced.splice(announced.indexOf(compaction), 1);
    });
  }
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
  return JSON.stringify([messages ?? input ?? contents].flat().slice(-2), wellFormed).slice(1);
}

function label(headers, body) {
  const text = body instanceof Uint8Array ? new TextDecoder().decode(body) : String(body);
  const matches = globalThis[STATE].announced.filter(({ piece }) => text.includes(piece));
  const request = matches.find(({ isSent }) => !isSent) ?? matches.at(-1);
  if (!request) return;
  request.isSent = true;
  headers.set(SESSION, request.session);
  headers.set(REQUEST_CLASS, request.requestClass);
}
