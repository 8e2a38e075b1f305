// @ts-check
// muster's extension for pi. It reaches the driver through pi's dialogs, which RPC mode passes on.

import { realpathSync } from "node:fs";

/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionAPI} ExtensionAPI */
/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} ExtensionContext */
/** @typedef {{kind: string, call?: string, tool?: string, args?: unknown, status?: number, retryAfter?: string, subscription?: boolean,
 *   parent?: string, reply?: unknown, result?: unknown}} Signal */
/** @typedef {{ok: boolean, text: string}} Answer */

/** The driver puts the description and schema of contact_supervisor here.
 * @type {{description: string, parameters: any} | null} */
const supervisor = null;

/** The driver puts here the types of content that the provider has refused.
 * @type {string[]} */
const refused = [];

/** The driver puts here what the shell runs before each command.
 * @type {string} */
const prelude = "";

/** The driver puts here the path of subagent.mjs, if the agent gets all of pi.
 * @type {string} */
const subagentExtension = "";

const started = Date.now();

/** Takes the refused content out of a message from before this process. The saved session keeps it.
 * @param {any} message @returns {any} */
function withoutRefused(message) {
  if (!Array.isArray(message.content) || message.timestamp >= started) return message;
  const content = message.content.flatMap((/** @type {{type: string}} */ block) => {
    if (!refused.includes(block.type)) return [block];
    return block.type === "image" ? [{ type: "text", text: "[a picture is left out: the provider refused it]" }] : [];
  });
  return { ...message, content };
}

/** @param {ExtensionContext} ctx @param {Signal} signal @returns {string} */
function encode(ctx, signal) {
  return "muster:" + JSON.stringify({ ...signal, leaf: ctx.sessionManager.getLeafId() });
}

/** Waits for the driver's answer. An interrupt gives a refusal.
 * @param {ExtensionContext} ctx @param {Signal} signal @returns {Promise<Answer>} */
async function ask(ctx, signal) {
  const answer = await ctx.ui.input(encode(ctx, signal), undefined, { signal: ctx.signal });
  return answer ? JSON.parse(answer) : { ok: false, text: "The call was cut." };
}

/** Puts a call to the rules, and returns what blocks it, if anything does.
 * @param {ExtensionContext} ctx @param {import("@earendil-works/pi-coding-agent").ToolCallEvent} event @param {string} [parent]
 * @returns {Promise<{block: true, reason: string} | undefined>} */
async function permit(ctx, event, parent) {
  const answer = await ask(ctx, { kind: "permit", call: event.toolCallId, tool: event.toolName, args: event.input, parent });
  if (!answer.ok) return { block: true, reason: answer.text };
  if (event.toolName === "bash") event.input.command = prelude + event.input.command;
  if (subagentExtension && event.toolName === "subagent") keepInForeground(event.input);
  return undefined;
}

/** A subagent in the background would be out of the driver's reach, and be ended with the run.
 * @param {Record<string, unknown>} args @returns {void} */
function keepInForeground(args) {
  if (!args.action) args.async = false;
}

/** Has pi-subagents, if it is installed, show the driver each call and reply of its subagents.
 * @param {ExtensionAPI} pi @returns {void} */
function governSubagents(pi) {
  /** @type {ExtensionContext} */
  let ctx;
  /** The ids of the subagent calls under way. Nothing tells which of them a subagent is for, so the latest stands.
   * @type {string[]} */
  let calls = [];

  pi.on("session_start", (_event, context) => {
    ctx = context;
    // This is what its registerRequiredChildExtensions does, which cannot be imported from here.
    const key = Symbol.for("pi-subagents.required-child-extensions.v1");
    const registry = Reflect.get(globalThis, key) ?? { version: 1, bySession: new Map() };
    Reflect.set(globalThis, key, registry);
    const session = context.sessionManager.getSessionId();
    const others = (registry.bySession.get(session) ?? []).filter((/** @type {{id: string}} */ entry) => entry.id !== "muster");
    registry.bySession.set(session, [...others, { id: "muster", path: realpathSync(subagentExtension), requireForAllRunners: true }]);
  });
  pi.on("tool_execution_start", (event) => {
    if (event.toolName === "subagent") calls.push(event.toolCallId);
  });
  pi.on("tool_execution_end", (event) => {
    calls = calls.filter((call) => call !== event.toolCallId);
  });

  Reflect.set(globalThis, Symbol.for("muster.govern-subagent"), (/** @type {ExtensionAPI} */ subagent) => {
    const parent = calls.at(-1) ?? "command";
    subagent.on("tool_call", (event) => permit(ctx, event, parent));
    subagent.on("tool_execution_end", (event) => {
      const content = event.result?.content?.filter((/** @type {{type: string}} */ block) => block.type === "text");
      ctx.ui.notify(encode(ctx, { kind: "subagent_result", call: event.toolCallId, result: { content, isError: event.isError } }));
    });
    subagent.on("message_end", ({ message }) => {
      if (message.role === "assistant") ctx.ui.notify(encode(ctx, { kind: "subagent_reply", parent, reply: { ...message, content: [] } }));
    });
  });
}

/** @param {ExtensionAPI} pi @returns {void} */
export default function (pi) {
  if (subagentExtension) governSubagents(pi);

  pi.on("before_provider_request", async (_event, ctx) => {
    const subscription = Boolean(ctx.model && ctx.modelRegistry.isUsingOAuth(ctx.model));
    await ask(ctx, { kind: "request", subscription });
  });

  pi.on("after_provider_response", (event, ctx) => {
    ctx.ui.notify(encode(ctx, { kind: "response", status: event.status, retryAfter: event.headers["retry-after"] }));
  });

  pi.on("tool_call", (event, ctx) => permit(ctx, event));

  pi.on("turn_end", async (_event, ctx) => {
    await ask(ctx, { kind: "pause" });
  });

  if (refused.length > 0) {
    pi.on("context", (event) => ({ messages: event.messages.map(withoutRefused) }));
  }

  // pi-subagents has a tool of this name too, and pi refuses to start if both are registered as they load.
  pi.on("session_start", () => {
    if (!supervisor) return;
    pi.registerTool({
      name: "contact_supervisor",
      label: "Contact supervisor",
      ...supervisor,
      async execute(call, args, _signal, _onUpdate, ctx) {
        const answer = await ask(ctx, { kind: "contact", call, args });
        if (!answer.ok) throw new Error(answer.text);
        return { content: [{ type: "text", text: answer.text }], details: undefined };
      },
    });
    // A turn in pi's own screen saves the tool as removed, and pi would leave it so.
    const active = pi.getActiveTools();
    if (!active.includes("contact_supervisor")) pi.setActiveTools([...active, "contact_supervisor"]);
  });
}
