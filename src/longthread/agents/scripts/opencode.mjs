// The plugin that `longthread run opencode` loads. OpenCode's side requests carry the main session's id.

import { SLASH_COMMANDS, answerSlashCommand, callTool, listTools } from "./controls.mjs";
import { REQUEST_CLASS, SESSION, notCarriedWarning, reroute, wasCarried } from "./reroute.mjs";

const CLASS_OF_AGENT = new Map([
  ["compaction", "compaction"],
  ["summary", "auxiliary"],
  ["title", "auxiliary"],
]);

const PREFIX = "longthread:";

export default async function longthread({ client, directory }) {
  reroute();
  const providers = new Map(); // of each session's latest request
  const warned = new Set();
  const tools = await listTools();
  return {
    // Unlike an MCP server, a plugin's tool is told which session calls it.
    tool: Object.fromEntries(tools.map((tool) => [tool.name, asPluginTool(tool, directory)])),
    // Left alone, OpenCode would declare every argument as required.
    "tool.definition": async ({ toolID }, definition) => {
      const ours = tools.find(({ name }) => name === toolID);
      if (ours) definition.jsonSchema = ours.schema;
    },
    config: async (config) => {
      config.command ??= {};
      for (const [name, description] of SLASH_COMMANDS) config.command[PREFIX + name] ??= { description, template: name };
    },
    // A command always ends in a prompt, so the model is asked to pass the answer on.
    "command.execute.before": async ({ command, sessionID, arguments: text }, { parts }) => {
      if (!command.startsWith(PREFIX)) return;
      const answer = await answerSlashCommand(command.slice(PREFIX.length), text, { session: sessionID, cwd: directory });
      const notice = `<system-reminder>The user ran /${command}. Repeat its answer and stop:\n${answer}</system-reminder>`;
      parts.splice(0, parts.length, { type: "text", text: notice });
    },
    "chat.headers": async ({ sessionID, agent, model }, { headers }) => {
      providers.set(sessionID, model.providerID);
      headers[SESSION] = sessionID;
      headers[REQUEST_CLASS] = CLASS_OF_AGENT.get(agent) ?? "main";
    },
    event: async ({ event: { type, properties } }) => {
      const provider = type === "session.idle" && providers.get(properties.sessionID);
      if (!provider) return;
      providers.delete(properties.sessionID);
      if (wasCarried(properties.sessionID) || warned.has(provider)) return;
      warned.add(provider);
      await client.tui.showToast({ body: { message: notCarriedWarning(provider), variant: "warning" } });
    },
  };
}

function asPluginTool({ name, description, schema }, cwd) {
  return {
    description,
    args: schema.properties ?? {},
    execute: (parameters, { sessionID, callID, abort }) =>
      callTool(name, parameters, { session: sessionID, callId: callID, cwd, signal: abort }),
  };
}
