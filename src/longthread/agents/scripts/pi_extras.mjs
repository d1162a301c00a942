// longthread's tools, commands and status line for Pi, and for Oh My Pi, whose extensions are alike.

import { SLASH_COMMANDS, answerSlashCommand, callTool, isPaused, listTools, statusLine } from "./controls.mjs";
import { notCarriedWarning, wasCarried } from "./reroute.mjs";

const caller = (context) => ({ session: context.sessionManager.getSessionId(), cwd: context.cwd });

export async function addTools(pi, settings = {}) {
  for (const { name, description, schema } of await listTools()) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: schema,
      ...settings,
      async execute(callId, parameters, signal, _onUpdate, context) {
        // For Responses, Pi joins the call's id and the item's id with a bar.
        const text = await callTool(name, parameters, { ...caller(context), callId: callId.split("|")[0], signal });
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
}

export function addCommands(pi) {
  for (const [name, description] of SLASH_COMMANDS) {
    pi.registerCommand(`longthread:${name}`, {
      description,
      handler: async (text, context) => context.ui.notify(await answerSlashCommand(name, text, caller(context)), "info"),
    });
  }
  pi.on("agent_end", (_event, context) => {
    if (!context.hasUI) return;
    // Not awaited, and a failure leaves the old line: the status must never hold up the user.
    statusLine(caller(context))
      .then((line) => context.ui.setStatus("longthread", line))
      .catch(() => {});
  });
}

/** After each reply, tells `onReply` whether it came through the proxy. The user is warned once for each provider. */
export function watchRoute(pi, onReply = () => {}) {
  const warned = new Set();
  pi.on("message_end", ({ message: { role, provider, stopReason } }, context) => {
    if (role !== "assistant" || stopReason === "aborted") return;
    const isCarried = wasCarried(caller(context).session);
    onReply(isCarried);
    if (isCarried || stopReason === "error" || warned.has(provider)) return;
    warned.add(provider);
    if (context.hasUI) context.ui.notify(notCarriedWarning(provider), "warning");
    else console.error(notCarriedWarning(provider));
  });
}

// To compact while paused is the way to leave the proxy. Pi would keep its recent messages behind the summary, with
// reasoning that is signed against our view, and the provider would then refuse every request.
export function keepNoTailWhenLeaving(pi) {
  pi.on("session_before_compact", async ({ preparation, branchEntries }, context) => {
    if (!(await isPaused(caller(context)))) return;
    const tail = branchEntries.slice(branchEntries.findIndex(({ id }) => id === preparation.firstKeptEntryId));
    const { messagesToSummarize, turnPrefixMessages } = preparation;
    pi.appendEntry("longthread-compaction"); // Pi must keep some entry, and this kind never reaches the model.
    Object.assign(preparation, {
      messagesToSummarize: [...messagesToSummarize, ...turnPrefixMessages, ...tail.flatMap(({ message }) => message ?? [])],
      turnPrefixMessages: [],
      isSplitTurn: false,
      firstKeptEntryId: context.sessionManager.getLeafId(),
    });
  });
}
