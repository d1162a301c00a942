// The plugin that `longthread run opencode` loads into version 2, which takes a plugin only as a folder.

import { SLASH_COMMANDS, answerSlashCommand, callTool, listTools } from "../controls.mjs";
import { REQUEST_CLASS, SESSION, forgetProxy, throughProxy } from "../reroute.mjs";

const CLASS_OF_KIND = { primary: "main", compaction: "compaction" };

export default {
  id: "longthread",
  async setup(opencode) {
    await rerouteRequests(opencode);
    await addTools(opencode);
    await addCommands(opencode);
  },
};

async function rerouteRequests({ session }) {
  await session.hook("http.request", async (event) => {
    const { url, method, headers } = event.request;
    const proxied = await throughProxy(url, headers);
    if (!proxied) return;
    event.request = new Request(proxied, { method, headers, body: await event.request.arrayBuffer() });
    event.request.headers.set(SESSION, event.sessionID);
    event.request.headers.set(REQUEST_CLASS, CLASS_OF_KIND[event.kind] ?? "auxiliary");
  });
  // The proxy turns a Responses socket down, and OpenCode then uses HTTP.
  await session.hook("experimental.ws.handshake", async (event) => {
    const proxied = await throughProxy(event.url.replace(/^ws/, "http"), new Headers(event.headers));
    if (proxied) event.url = proxied.replace(/^http/, "ws");
  });
  await session.hook("retry", forgetProxy);
}

async function addTools({ tool, location }) {
  const tools = (await listTools()).map(({ name, description, schema }) => ({
    name,
    description,
    input: schema,
    options: { codemode: false }, // Otherwise the model could call it only from inside a script.
    execute: async (parameters, { sessionID, id, signal }) => ({
      content: await callTool(name, parameters, { session: sessionID, callId: id, cwd: location.directory, signal }),
    }),
  }));
  await tool.transform((editor) => tools.forEach((each) => editor.add(each)));
}

async function addCommands({ command, session, location }) {
  const commands = SLASH_COMMANDS.map(([name, description]) => ({
    name: `longthread:${name}`,
    description,
    async execute({ sessionID, prompt }) {
      const answer = await answerSlashCommand(name, prompt.text, { session: sessionID, cwd: location.directory });
      // A message is the server's only way to the screen. Without `resume` it costs no model call.
      const text = `<system-reminder>The user ran /longthread:${name}. Its answer:\n${answer}</system-reminder>`;
      await session.synthetic({ sessionID, text, description: answer, resume: false });
    },
  }));
  await command.transform((editor) => commands.forEach((each) => editor.add(each)));
}
