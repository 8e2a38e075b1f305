// @ts-check
// pi-subagents loads this into each subagent, which hands itself over to muster's extension in the same process.

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi @returns {void} */
export default function (pi) {
  const govern = Reflect.get(globalThis, Symbol.for("muster.govern-subagent"));
  if (!govern) {
    throw new Error("muster's rules and budgets cannot reach a subagent in the background; launch it with async: false");
  }
  govern(pi);
}
