// longthread's tools and slash commands, for agents whose extensions know which session is calling.

import { execFile } from "node:child_process";

const { command, slashCommand, slashCommands = {} } = JSON.parse(process.env.LONGTHREAD_CONTROLS ?? "{}");

/** Pairs of name and description. */
export const SLASH_COMMANDS = Object.entries(slashCommands);

/** Each with `name`, `description` and `schema`. None on a failure, since folding works without them. */
export async function listTools() {
  if (!command) return [];
  try {
    const tools = JSON.parse(await run([...command, "tool", "--list"]));
    return tools.map(({ name, description, inputSchema }) => ({ name, description, schema: inputSchema }));
  } catch (error) {
    console.error(`longthread's tools are unavailable: ${error.message}`);
    return [];
  }
}

export function callTool(name, parameters, { session, callId, cwd, signal }) {
  const options = [`--hint=${session}`, ...(callId ? [`--call-id=${callId}`] : [])];
  return run([...command, "tool", name, ...options], JSON.stringify(parameters), { cwd, signal });
}

export async function answerSlashCommand(name, text, { session, cwd }) {
  const event = { command_name: name, command_args: text ?? "", session_id: session };
  return JSON.parse(await run(slashCommand, JSON.stringify(event), { cwd })).reason;
}

export async function statusLine({ session, cwd }) {
  return (await run([...command, "status", "--line", `--session=${session}`], "", { cwd })).trim();
}

/** False for a session that longthread has not seen. */
export async function isPaused({ session, cwd }) {
  if (!command) return false;
  return run([...command, "status", "--json", `--session=${session}`], "", { cwd }).then(
    (report) => JSON.parse(report).session.paused,
    () => false,
  );
}

function run([program, ...options], input = "", settings = {}) {
  return new Promise((resolve, reject) => {
    const child = execFile(program, options, { ...settings, maxBuffer: Infinity }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim() || stdout.trim() || error.message)) : resolve(stdout),
    );
    child.stdin.on("error", () => {}); // A command may end without reading; its exit status tells the story.
    child.stdin.end(input);
  });
}
