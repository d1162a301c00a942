// The plugin that `longthread run opencode` loads. OpenCode's side requests carry the main session's id.

import { REQUEST_CLASS, SESSION, reroute } from "./reroute.mjs";

const CLASS_OF_AGENT = new Map([
  ["compaction", "compaction"],
  ["summary", "auxiliary"],
  ["title", "auxiliary"],
]);

export default async function longthread() {
  reroute();
  return {
    "chat.headers": async ({ sessionID, agent }, { headers }) => {
      headers[SESSION] = sessionID;
      headers[REQUEST_CLASS] = CLASS_OF_AGENT.get(agent) ?? "main";
    },
  };
}
