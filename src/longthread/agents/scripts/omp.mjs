// The extension that `longthread run omp` loads: once for the main session, and once for each subagent.

import { addCommands, addTools, keepNoTailWhenLeaving, watchRoute } from "./pi_extras.mjs";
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
  compactOnlyWithoutProxy(pi);
  await addTools(pi, { loadMode: "essential", approval: "read" });
  addCommands(pi);
  keepNoTailWhenLeaving(pi);
}

// Sessions run side by side in one process, and `fetch` is not told whose call it makes. So each session announces
// its requests, each with a piece of text by which its body is known.
function announceRequests(pi) {
  const { announced } = globalThis[STATE];
  let compaction;

  function announce(context, requestClass, piece) {
    const request = { session: context.sessionManager.getSessionId(), requestClass, piece, isSent: false };
    request.isSubagent = pi.getActiveTools().includes("yield"); // The tool with which a subagent reports.
    announced.splice(0, announced.push(request) - REMEMBERED);
    return request;
  }

  // Not by the `context` event: any handler of that makes Oh My Pi stop moving its cache marks.
  pi.on("before_provider_request", ({ payload }, context) => {
    announce(context, context.isIdle() ? "auxiliary" : "main", endingOf(payload));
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
}

// Oh My Pi compacts by the size of its whole history, not by the provider's usage. So that stays off for as long as its
// calls reach the proxy. It starts off, since a resumed history would be compacted before the first call.
function compactOnlyWithoutProxy(pi) {
  const { settings } = pi.pi;
  const switchOff = () => {
    if (!process.env.LONGTHREAD_OWN_COMPACTION) settings.override("compaction.enabled", false);
  };
  switchOff();
  watchRoute(pi, (isCarried) => (isCarried ? switchOff() : settings.clearOverride("compaction.enabled")));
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
  if (request.isSubagent) headers.set("x-longthread-subagent", "1");
}
