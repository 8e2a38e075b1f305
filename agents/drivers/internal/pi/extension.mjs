// @ts-check
// muster's extension for pi. It reaches the driver through pi's dialogs, which RPC mode passes on.

/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionAPI} ExtensionAPI */
/** @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} ExtensionContext */
/** @typedef {{kind: string, call?: string, tool?: string, args?: unknown, status?: number, retryAfter?: string, subscription?: boolean}} Signal */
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

/** @param {ExtensionAPI} pi @returns {void} */
export default function (pi) {
  pi.on("before_provider_request", async (_event, ctx) => {
    const subscription = Boolean(ctx.model && ctx.modelRegistry.isUsingOAuth(ctx.model));
    await ask(ctx, { kind: "request", subscription });
  });

  pi.on("after_provider_response", (event, ctx) => {
    ctx.ui.notify(encode(ctx, { kind: "response", status: event.status, retryAfter: event.headers["retry-after"] }));
  });

  pi.on("tool_call", async (event, ctx) => {
    const answer = await ask(ctx, { kind: "permit", call: event.toolCallId, tool: event.toolName, args: event.input });
    if (!answer.ok) return { block: true, reason: answer.text };
    if (event.toolName === "bash") event.input.command = prelude + event.input.command;
    return undefined;
  });

  pi.on("turn_end", async (_event, ctx) => {
    await ask(ctx, { kind: "pause" });
  });

  if (refused.length > 0) {
    pi.on("context", (event) => ({ messages: event.messages.map(withoutRefused) }));
  }

  if (supervisor) {
    // A turn in pi's own screen saves the tool as removed, and pi would leave it so.
    pi.on("session_start", () => {
      const active = pi.getActiveTools();
      if (!active.includes("contact_supervisor")) pi.setActiveTools([...active, "contact_supervisor"]);
    });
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
  }
}
