// The API that a workflow's script sees, built on the few calls that its process gives. The file is one
// function, so that none of its names reach the script.

/**
 * @typedef {{key: string, label?: string, agent?: string, resume?: string, [option: string]: unknown}} Child
 * @typedef {{key: string, ok: boolean, output: string, runId: string | null, structuredOutput: unknown, error: string | null}} Result
 * @typedef {{key: string, state: "complete" | "blocked", failedStage: string | null, stages: Result[]}} LaneResult
 * @typedef {{kind: string, call?: string, [field: string]: unknown}} Op
 * @typedef {object} Host
 * @property {() => string} site Gives the file and line that the script is at.
 * @property {(op: string) => void} send Adds an op, as JSON, to the step.
 * @property {(key: string, options: string) => string} child Checks a child, and gives it under one spelling, or {problem}.
 * @property {number} maxChildren
 * @property {number} maxEmits
 * @property {number} maxSteers
 * @property {boolean} own
 */

/**
 * @param {Host} host
 * @returns {(delivery: string) => void} Settles a call.
 */
(function (host) {
  "use strict";
  const {parse, stringify} = JSON;
  const maxKey = 200;
  const maxLine = 4000;
  const maxStateCalls = 10000;

  /** @type {Map<string, {resolve: (value: any) => void, reject: (error: Error) => void, at: string}>} */
  const waiting = new Map();
  /** @type {Set<string>} */
  const keys = new Set();
  /** @type {Map<string, number>} */
  const counts = new Map();

  /** Makes an error that names the line which called the API, though it may be thrown much later.
   * @type {(at: string, message: string) => Error} */
  const fault = (at, message) => Object.defineProperty(new Error(message), "site", {value: at});

  /** @type {(name: string) => number} */
  const count = name => counts.set(name, (counts.get(name) ?? 0) + 1).get(name);

  /** @type {(op: Op) => void} */
  const tell = op => host.send(stringify(op));

  /** @type {(at: string, op: Op) => Promise<any>} */
  function ask(at, op) {
    tell({...op, at});
    return new Promise((resolve, reject) => waiting.set(op.call, {resolve, reject, at}));
  }

  /** @type {(at: string, what: string, key: unknown) => string} */
  function keyOf(at, what, key) {
    if (typeof key === "number") return String(key);
    if (typeof key !== "string" || key.trim() === "") throw fault(at, `${what} needs a key, a string that names it`);
    if (key.length > maxKey) throw fault(at, `the key ${stringify(key.slice(0, 40))}… is longer than ${maxKey} characters`);
    // Half a surrogate pair would come back from the runner as another key.
    return Array.from(key, c => (c.length === 1 && c >= "\ud800" && c <= "\udfff" ? "\ufffd" : c)).join("");
  }

  /** @type {(at: string, what: string, value: unknown) => any[]} */
  function listOf(at, what, value) {
    if (!Array.isArray(value)) throw fault(at, `${what} must be a list`);
    return Array.from(value);
  }

  /** @type {(at: string, what: string, given: object | undefined, known: string[]) => void} */
  function onlyKnown(at, what, given, known) {
    if (typeof (given ?? {}) !== "object") throw fault(at, `the options of ${what} must be an object, with ${known.join(", ")}`);
    const unknown = Object.keys(given ?? {}).find(name => !known.includes(name));
    if (unknown !== undefined) throw fault(at, `${what} has no option "${unknown}"; it takes ${known.join(", ")}`);
  }

  /** Checks children, and takes their keys: all of them or none.
   * @type {(at: string, entries: [string, unknown][]) => Child[]} */
  function claim(at, entries) {
    if (keys.size + entries.length > host.maxChildren) {
      throw fault(at, `a workflow may have ${host.maxChildren} children, and this one asks for more; give each child more of the work`);
    }
    const fresh = new Set();
    const children = entries.map(([key, options]) => {
      if (keys.has(key) || fresh.has(key)) throw fault(at, `duplicate key ${stringify(key)}; give each child a key of its own`);
      fresh.add(key);
      const child = parse(host.child(key, stringify(options) ?? "null"));
      if (child.problem) throw fault(at, `child ${stringify(key)}: ${child.problem}`);
      return child;
    });
    fresh.forEach(key => keys.add(key));
    return children;
  }

  /** @type {(at: string, child: Child) => Promise<Result>} */
  const launch = (at, child) => ask(at, {kind: "run", call: `run:${child.key}`, child});

  /** @type {(child: Child) => Child} */
  const outline = ({key, label, agent, workflow, team, cwd, resume, worktree, apply}) => ({key, label, agent, workflow, team, cwd, resume, worktree, apply});

  /** @type {(child: {key: string}) => void} */
  const cancel = ({key}) => tell({kind: "cancel", key});

  /** @type {(key: string, options: object, extra?: never) => Promise<Result>} */
  function run(key, options, extra) {
    const at = host.site();
    if (extra !== undefined) throw fault(at, "runs.run takes a key and a child; put all options in the child");
    return launch(at, claim(at, [[keyOf(at, "a child", key), options]])[0]);
  }

  /** @type {(list: Child[], options?: {concurrency?: number, failFast?: boolean}) => Promise<Result[]>} */
  function all(list, options) {
    const at = host.site();
    onlyKnown(at, "runs.all", options, ["concurrency", "failFast"]);
    const concurrency = options?.concurrency ?? Infinity;
    if (!(concurrency >= 1)) throw fault(at, "the concurrency of runs.all must be 1 or more");
    const children = claim(at, listOf(at, "the children of runs.all", list).map(child => [keyOf(at, "each child of runs.all", child?.key), child]));
    tell({kind: "announce", at, together: concurrency > 1, lanes: children.map(child => ({stages: [outline(child)]}))});

    /** @type {Result[]} */
    const results = [];
    let next = 0;
    /** @type {string | null} */
    let failed = null;
    async function work() {
      while (next < children.length && failed === null) {
        const index = next++;
        const result = (results[index] = await launch(at, children[index]));
        if (!result.ok && options?.failFast && failed === null) {
          failed = result.key;
          children.filter((_, other) => !results[other]).forEach(cancel);
        }
      }
    }
    const skipped = ({key}) => ({key, ok: false, output: "", runId: null, structuredOutput: null, error: `skipped, because ${failed} failed`, code: null});
    return Promise.all(Array.from({length: Math.min(concurrency, children.length)}, work))
      .then(() => children.map((child, index) => results[index] ?? skipped(child)));
  }

  /** @type {(at: string, key: string, stages: Child[]) => Promise<LaneResult>} */
  async function follow(at, key, stages) {
    /** @type {Result[]} */
    const results = [];
    for (const stage of stages) {
      const resume = stage.resume === "previous" ? results[results.length - 1].runId : stage.resume;
      const result = await launch(at, {...stage, resume});
      results.push(result);
      const judged = stage.gateOptions?.some(gate => gate.prints_json);
      if (!result.ok || judged && result.structuredOutput?.verdict === "blocked") {
        stages.slice(results.length).forEach(cancel);
        return {key, state: "blocked", failedStage: stage.key.slice(key.length + 1), stages: results};
      }
    }
    return {key, state: "complete", failedStage: null, stages: results};
  }

  /** @type {(list: {key: string, stages: Child[]}[], extra?: never) => Promise<LaneResult[]>} */
  function lanes(list, extra) {
    const at = host.site();
    if (Object.keys(extra ?? {}).length > 0) throw fault(at, "runs.lanes takes no options; for fewer lanes at once, call it with a part of them at a time");
    const given = listOf(at, "the lanes of runs.lanes", list).map(lane => {
      const key = keyOf(at, "each lane", lane?.key);
      onlyKnown(at, "a lane", lane, ["key", "stages"]);
      const stages = listOf(at, `the stages of lane ${stringify(key)}`, lane.stages);
      if (count(`lane:${key}`) > 1) throw fault(at, `duplicate key ${stringify(key)}; give each lane a key of its own`);
      if (stages.length === 0) throw fault(at, `lane ${stringify(key)} has no stages`);
      if (stages[0]?.resume === "previous") throw fault(at, `the first stage of lane ${stringify(key)} has no stage before it to resume`);
      return {key, entries: stages.map((stage, index) => [`${key}.${keyOf(at, "a stage", stage?.key ?? index + 1)}`, stage])};
    });
    const children = claim(at, given.flatMap(lane => lane.entries));
    const planned = given.map(({key, entries}) => ({key, stages: children.splice(0, entries.length)}));
    tell({kind: "announce", at, together: true, lanes: planned.map(({key, stages}) => ({key, stages: stages.map(outline)}))});
    return Promise.all(planned.map(({key, stages}) => follow(at, key, stages)));
  }

  const modes = new Map([["steer", "steer"], ["auto", "steer"], ["follow-up", "follow-up"], ["follow_up", "follow-up"], ["now", "now"]]);

  /** @type {(key: string, text: string, options?: {mode?: string}) => Promise<{id: string, state: string, reason?: string}>} */
  function steer(key, text, options) {
    const at = host.site();
    if (typeof (options ?? {}) !== "object") throw fault(at, `the options of runs.steer must be an object, such as {mode: "now"}`);
    const {index, ackTimeoutMs, ...rest} = options ?? {};
    if (index !== undefined || ackTimeoutMs !== undefined) tell({kind: "warn", text: `${at}: muster lacks the options index and ackTimeoutMs, and goes on without them`});
    onlyKnown(at, "runs.steer", rest, ["mode"]);
    const mode = modes.get(rest.mode ?? "steer");
    key = keyOf(at, "runs.steer", key);
    if (!mode) throw fault(at, `the mode ${stringify(rest.mode)} is not steer, follow-up or now`);
    if (!keys.has(key)) throw fault(at, `no child has the key ${stringify(key)}; launch it before you steer it`);
    if (typeof text !== "string") throw fault(at, "runs.steer needs a text, as a string");
    if (count("steers") > host.maxSteers) throw fault(at, `a workflow may send ${host.maxSteers} steers, and this one sends more`);
    return ask(at, {kind: "steer", call: `steer:${count(`steer:${key}`)}:${key}`, key, text, mode});
  }

  /** @type {(...values: unknown[]) => void} */
  function emit(...values) {
    const emitted = count("emits");
    if (emitted === host.maxEmits + 1) tell({kind: "warn", text: `the script has emitted ${host.maxEmits} lines, and no more are shown`});
    if (emitted > host.maxEmits) return;
    const text = values.map(value => (typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value))).join(" ");
    tell({kind: "emit", text: text.length > maxLine ? `${text.slice(0, maxLine)}…` : text});
  }

  /** @type {(what: string, kind: string, key: unknown, text?: string) => Promise<unknown>} */
  function useState(what, kind, key, text) {
    const at = host.site();
    key = keyOf(at, what, key);
    if (count("state") > maxStateCalls) throw fault(at, `a workflow may use its state ${maxStateCalls} times, and this one uses it more; keep the value in a variable`);
    return ask(at, {kind, call: `${kind}:${count(`${kind}:${key}`)}:${key}`, key, text});
  }

  globalThis.state = {
    /** @type {(key: string) => Promise<unknown>} */
    get: key => useState("state.get", "get", key),
    /** @type {(key: string, value: unknown) => Promise<unknown>} */
    set(key, value) {
      const text = stringify(value);
      if (text === undefined && value !== undefined) throw fault(host.site(), "state.set stores JSON, and this value has none");
      return useState("state.set", "set", key, text);
    },
  };
  globalThis.runs = new Proxy({run, all, lanes, steer}, {
    get(known, name) {
      if (typeof name === "symbol" || name in known || name === "then" || name === "toJSON") return known[name];
      throw fault(host.site(), `muster has no runs.${name}; it has runs.run, runs.all, runs.lanes and runs.steer`);
    },
  });
  globalThis.emit = emit;
  globalThis.console = {log: emit, info: emit, warn: emit, error: emit};
  if (host.own) {
    globalThis.muster = {
      cancel,
      /** @type {(children: Child[]) => void} */
      announce: children => tell({kind: "announce", lanes: children.map(child => ({stages: [outline(child)]}))}),
      /** @type {(...known: string[]) => void} */
      takesArgs: (...known) => onlyKnown(host.site(), "--args", args, known),
      takeTurn: () => tell({kind: "turn"}),
      /** @type {(runId: string | undefined) => Promise<unknown>} */
      evidence: runId => ask(host.site(), {kind: "evidence", call: `evidence:${count("evidence")}`, key: runId}),
    };
  }

  return function settle(text) {
    const {call, value, error} = parse(text);
    const {resolve, reject, at} = waiting.get(call);
    waiting.delete(call);
    if (error) reject(fault(at, error));
    else resolve(value);
  };
});
