// Sends an agent's model calls through the proxy by wrapping `fetch`.
//
// Changing base URLs instead would miss providers that the user picks later and logins that set their own URL,
// and would switch off the quirks that agents select by a provider's host name.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

export const SESSION = "x-longthread-session";
export const REQUEST_CLASS = "x-longthread-request-class";

const ENDPOINTS = [
  String.raw`/v1/messages|/chat/completions|/responses`,
  String.raw`(?:/v1\w*)?/models/[^/?]+:(?:streamG|g)enerateContent`,
];
export const ENDPOINT = new RegExp(String.raw`^(.*?)((?:${ENDPOINTS.join("|")})(?:\?.*)?)$`);
const STATE = Symbol.for("longthread.reroute");
const proxyUrls = new Map();
const carried = (globalThis[Symbol.for("longthread.carried")] ??= new Set()); // sessions; it outlives a reload

/**
 * `label(headers, body)` may add our headers to a model call. A call that then names a session goes through the proxy.
 * Agents reload their extensions, so a second call only replaces `label`.
 */
export function reroute(label = () => {}) {
  if (!globalThis[STATE]) {
    wrapFetch();
    refuseModelSockets();
  }
  globalThis[STATE] = { label };
}

/** The URL at the proxy for a model call, or nothing if the call has to go straight to its provider. */
export async function throughProxy(url, headers) {
  const [, upstream, endpoint] = ENDPOINT.exec(url) ?? [];
  // An AWS signature covers the body, so a fold would void it.
  if (!upstream || headers.get("authorization")?.startsWith("AWS4-")) return undefined;
  if (!proxyUrls.has(upstream)) proxyUrls.set(upstream, await askForProxyUrl(upstream));
  carried.add(headers.get(SESSION));
  return proxyUrls.get(upstream) + endpoint;
}

/** Whether a call of this session has gone through the proxy since the last time of asking. */
export function wasCarried(session) {
  return carried.delete(session);
}

export function notCarriedWarning(provider) {
  return `The calls to ${provider} do not go through longthread. Nothing is folded, and the agent compacts by itself.`;
}

/** The agent's own retry then asks again, which starts the daemon if it has died. */
export function forgetProxy() {
  proxyUrls.clear();
}

function wrapFetch() {
  const direct = globalThis.fetch;

  async function rerouted(input, init) {
    const request = input instanceof Request ? input : undefined;
    const target = request?.url ?? String(input);
    if (!ENDPOINT.test(target) || (init?.method ?? request?.method)?.toUpperCase() !== "POST") return direct(input, init);

    const headers = new Headers(init?.headers ?? request?.headers);
    globalThis[STATE].label(headers, init?.body);
    const url = headers.has(SESSION) && (await throughProxy(target, headers));
    if (!url) return direct(input, init);

    const { proxy: _forTheProvider, ...options } = init ?? {}; // Bun's option. The daemon is on this machine.
    try {
      return await direct(request ? new Request(url, request) : url, { ...options, headers });
    } catch (error) {
      if (error?.name !== "AbortError") forgetProxy();
      throw error;
    }
  }

  globalThis.fetch = Object.assign(rerouted, direct);
}

async function askForProxyUrl(upstream) {
  const [program, ...options] = JSON.parse(process.env.LONGTHREAD_URL_COMMAND);
  const { stdout } = await promisify(execFile)(program, [...options, upstream]);
  return stdout.trim();
}

// A Responses socket would go around the proxy. Agents fall back to HTTP when it cannot be opened.
function refuseModelSockets() {
  if (!globalThis.WebSocket) return;
  globalThis.WebSocket = new Proxy(globalThis.WebSocket, {
    construct(target, parameters, newTarget) {
      if (ENDPOINT.test(String(parameters[0]))) throw new Error("longthread carries model calls over HTTP only");
      return Reflect.construct(target, parameters, newTarget);
    },
  });
}
