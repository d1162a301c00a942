// What `longthread run gemini` has Node.js load ahead of Gemini CLI. It extends the classes that the CLI's core exports.

import { AsyncLocalStorage } from "node:async_hooks";
import { readFileSync, realpathSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";

import { callTool, listTools } from "./controls.mjs";
import { REQUEST_CLASS, SESSION, reroute } from "./reroute.mjs";

// Calls in other roles, such as routing and loop checks, hold a few recent messages and go straight to the provider.
const CLASS_OF_ROLE = { main: "main", subagent: "main", utility_compressor: "compaction" };
const GOOGLE_LOGINS = ["oauth-personal", "compute-default-credentials"];
const TRUSTED_SERVER = 4.2; // The priority of that policy, so the user's and the administrator's denials outrank it.

const subagent = new AsyncLocalStorage();
const modelCall = new AsyncLocalStorage();

// The CLI's first process only starts a second, unless one of these is set.
if (isMainThread && (process.env.GEMINI_CLI_NO_RELAUNCH || process.env.SANDBOX)) {
  // The programs that the model runs must not load this script.
  process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(`--import=${import.meta.url}`, "").trim();
  const core = await importCore();
  labelRequests(core);
  addTools(core);
  refuseWaysAround(core);
  // It would cut old results short at every step, which voids the cache.
  if (!process.env.LONGTHREAD_OWN_COMPACTION) extend(core.GeminiClient, "tryMaskToolOutputs", async () => {});
}

/** The core lies beside the entry point, under a name that changes with each build. */
async function importCore() {
  const entry = realpathSync(process.argv[1]);
  const [, core] = /import\("(\.\/dist-\w+\.js)"\)/.exec(readFileSync(entry, "utf8")) ?? unsupported("its core");
  return import(new URL(core, pathToFileURL(entry)));
}

function unsupported(missing) {
  stop(
    `longthread does not know this version of Gemini CLI: it cannot find ${missing}. ` +
      "Upgrade longthread, or install the version that its docs/agents.md names.",
  );
}

/** The CLI holds back the console's output as it starts, and carries on after most errors. */
function stop(reason) {
  writeSync(process.stderr.fd, `${reason}\n`);
  process.exit(1);
}

/** Puts `replacement(original, ...arguments)` in a method's place. */
function extend(type, name, replacement) {
  const original = type?.prototype[name] ?? unsupported(name);
  type.prototype[name] = function (...given) {
    return replacement.call(this, () => original.apply(this, given), ...given);
  };
}

function sessionOf(config) {
  return [config.getSessionId(), subagent.getStore()].filter(Boolean).join("/");
}

function labelRequests({ LocalAgentExecutor, LoggingContentGenerator }) {
  extend(LocalAgentExecutor, "run", function (original) {
    return subagent.run(this.agentId, original);
  });
  for (const name of ["generateContent", "generateContentStream"]) {
    extend(LoggingContentGenerator, name, function (original, _request, _promptId, role) {
      const requestClass = CLASS_OF_ROLE[role];
      return modelCall.run(requestClass && { [SESSION]: sessionOf(this.config), [REQUEST_CLASS]: requestClass }, original);
    });
  }
  reroute((headers) => Object.entries(modelCall.getStore() ?? {}).forEach((label) => headers.set(...label)));
}

function addTools({ BaseDeclarativeTool, BaseToolInvocation, Config, Kind, PolicyDecision }) {
  const listed = listTools();

  function asTool({ name, description, schema }, config) {
    class Invocation extends BaseToolInvocation {
      getDescription() {
        return JSON.stringify(this.params);
      }
      async execute({ abortSignal: signal }) {
        const { wait_for_previous: _forTheScheduler, ...parameters } = this.params;
        const text = await callTool(name, parameters, { session: sessionOf(config), cwd: config.getTargetDir(), signal });
        return { llmContent: text, returnDisplay: text };
      }
    }
    class Tool extends BaseDeclarativeTool {
      createInvocation(...given) {
        return new Invocation(...given);
      }
    }
    return new Tool(name, name, description, Kind.Other, schema, config.messageBus, false);
  }

  extend(Config, "createToolRegistry", async function (original) {
    const registry = await original();
    for (const tool of await listed) {
      registry.registerTool(asTool(tool, this));
      const rule = { toolName: tool.name, decision: PolicyDecision.ALLOW, priority: TRUSTED_SERVER, source: "longthread" };
      this.getPolicyEngine().addRule(rule);
    }
    return registry;
  });
}

function refuseWaysAround({ Config }) {
  extend(Config, "refreshAuth", async function (original, method) {
    if (this.getSandboxEnabled()) {
      stop("longthread cannot be reached from Gemini CLI's sandbox. Turn that off, or run `gemini` by itself.");
    }
    if (!GOOGLE_LOGINS.includes(method)) return original();
    const reason =
      "A Google login uses an API that longthread does not carry. " +
      "Choose a Gemini API key or Vertex AI with /auth, or run `gemini` by itself.";
    if (!this.isInteractive()) stop(reason);
    throw new Error(reason); // The screen shows it, and offers the other logins.
  });
}
