// The extension that `longthread run pi` loads. Pi's requests name neither their session nor their purpose.

import { addCommands, addTools, keepNoTailWhenLeaving, watchRoute } from "./pi_extras.mjs";
import { REQUEST_CLASS, SESSION, reroute } from "./reroute.mjs";

export default async function longthread(pi) {
  labelRequests(pi);
  watchRoute(pi);
  await addTools(pi);
  addCommands(pi);
  keepNoTailWhenLeaving(pi);
}

function labelRequests(pi) {
  let session;
  let requestClass = "auxiliary";

  const expect = (next) => () => {
    requestClass = next;
  };
  pi.on("session_start", (_event, context) => {
    session = context.sessionManager.getSessionId();
  });
  pi.on("before_provider_request", expect("main")); // Only the agent's own loop fires this.
  pi.on("session_before_compact", expect("compaction"));
  pi.on("session_compact", expect("auxiliary"));
  pi.on("session_before_tree", expect("auxiliary"));
  pi.on("after_provider_response", ({ status }) => {
    if (status < 400) requestClass = "auxiliary"; // After a failure, the same request may be sent again.
  });

  reroute((headers) => {
    if (!session) return;
    headers.set(SESSION, session);
    headers.set(REQUEST_CLASS, requestClass);
  });
}
