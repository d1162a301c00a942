// What reroute.mjs does for `fetch`, for the one client that uses `https.request`: Oh My Pi's for Anthropic.

import { EventEmitter } from "node:events";
import http from "node:http";
import https from "node:https";
import { syncBuiltinESMExports } from "node:module";

import { ENDPOINT, SESSION, forgetProxy, throughProxy } from "./reroute.mjs";

export function rerouteHttps(label) {
  const direct = https.request;

  async function open(options, body, onResponse) {
    const headers = new Headers(options.headers);
    label(headers, body);
    const target = new URL(`https://${options.hostname}:${options.port}${options.path}`);
    const url = headers.has(SESSION) && (await throughProxy(target.href, headers));
    if (!url) return direct(options, onResponse);
    headers.delete("host");
    return http.request(url, { method: "POST", headers: Object.fromEntries(headers) }, onResponse);
  }

  https.request = (...given) => {
    const [options, onResponse] = given;
    const isModelCall = options?.method === "POST" && ENDPOINT.test(options.path);
    return isModelCall ? deferred((body) => open(options, body, onResponse)) : direct(...given);
  };
  syncBuiltinESMExports();
}

/** Stands in for a request whose address depends on its body, which arrives in one piece with `end`. */
function deferred(open) {
  const standIn = new EventEmitter();
  const fail = (error) => {
    if (error?.name !== "AbortError") forgetProxy();
    if (standIn.listenerCount("error")) standIn.emit("error", error);
  };
  let opened;
  return Object.assign(standIn, {
    end(body) {
      opened = open(body).then((request) => request.on("error", fail).end(body), fail);
    },
    destroy(error) {
      opened?.then((request) => request?.destroy(error));
    },
  });
}
