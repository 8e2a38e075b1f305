// Carries out `plan`, which is compiled from a team's workflow or a chain, and declared above.

/**
 * @typedef {{id: string, role?: string, team?: string, task: string, dependsOn: string[], output?: string, reads?: string[],
 *   model?: string, skills: string[] | null, worktree?: boolean, writes?: boolean, before?: number}} Step
 * @typedef {{ok: boolean, output: string, runId: string, error: string | null, worktree?: {path: string}, branch?: string}} Result
 */

/** How many characters of results a step is handed. */
const room = 200000;
/** A chain's step is handed the results back to so many arrows, and the older ones only while they are so short together. */
const arrows = 5, roomForOlder = 2000;
/** @type {Map<string, Step>} */
const steps = new Map(plan.steps.map(step => [step.id, step]));
/** @type {Map<string, Result>} */
const results = new Map();
/** @type {Set<Step>} */
const working = new Set();
/** @type {Map<Step, string>} The worktree that a writer at work goes on in. */
const occupied = new Map();
/** @type {Step[]} */
let waiting = plan.steps;
/** @type {Set<string>} The steps that failed, and those that were skipped because of one. */
const blocked = new Set();

/** The steps whose work a step goes on from. In a chain, those are all before its arrow.
 * @type {(step: Step) => string[]} */
function sourcesOf(step) {
  return step.before ? plan.steps.slice(0, step.before).map(source => source.id) : step.dependsOn;
}

/** How many of a step's sources are too old to be handed to it, or every step would store every answer before it.
 * @type {(step: Step) => number} */
function leftOut(step) {
  let older = step.before ?? 0;
  for (let passed = 0; passed < arrows && older > 0; passed++) older = plan.steps[older - 1].before ?? 0;
  let size = 0;
  for (const {id} of plan.steps.slice(0, older)) {
    size += id.length + results.get(id).output.length;
    if (size > roomForOlder) return older;
  }
  return 0;
}

/** @type {(step: Step) => string} */
function taskOf(step) {
  const parts = [step.task.split("{goal}").join(goal)];
  if (goal && !step.task.includes("{goal}")) parts.push(`The goal of the whole workflow: ${goal}`);
  if (step.reads) parts.push(`Before you start, read those of these files that exist: ${step.reads.join(", ")}`);
  if (step.dependsOn.length > 0) parts.push("# Results of the steps before yours");
  const handed = sourcesOf(step);
  const lastOld = handed.splice(0, leftOut(step)).pop();
  if (lastOld) {
    parts.push(`[The results up to ${lastOld} are left out. For that one: muster status ${results.get(lastOld).runId}. The status of its parent lists the others.]`);
  }
  const share = Math.floor(room / handed.length);
  for (const id of handed) {
    const {output, runId, worktree, branch} = results.get(id);
    const name = steps.get(id).output;
    parts.push(name ? `## ${id} (${name})` : `## ${id}`);
    parts.push(output.length > share ? `${output.slice(0, share)}\n\n[Cut here. The rest: muster status ${runId}]` : output);
    if (worktree) parts.push(`Its work is in ${worktree.path}.`);
    if (branch) parts.push(`Its work is on the branch ${branch}.`);
  }
  return parts.join("\n\n");
}

/** A step goes on in the worktree of those before it, if they have one between them and no other writer is there.
 * @type {(step: Step) => string | undefined} */
function worktreeOf(step) {
  const before = sourcesOf(step).map(id => results.get(id)).filter(result => result.worktree);
  const last = before[before.length - 1];
  if (!last || step.worktree === false || before.some(result => result.worktree.path !== last.worktree.path)) return undefined;
  if (step.writes && [...occupied.values()].includes(last.worktree.path)) return undefined;
  if (step.writes) occupied.set(step, last.worktree.path);
  return last.runId;
}

/** @type {(step: Step) => boolean} */
function mayStart(step) {
  const limit = plan.roleLimits[step.role];
  if (plan.limit > 0 && working.size >= plan.limit) return false;
  if (limit > 0 && [...working].filter(other => other.role === step.role).length >= limit) return false;
  return step.dependsOn.every(id => results.has(id));
}

/** @type {(step: Step) => Promise<unknown>} */
async function carryOut(step) {
  working.add(step);
  const result = await runs.run(step.id, {
    agent: step.role, team: step.team, task: taskOf(step), model: step.model, skills: step.skills, worktreeOf: worktreeOf(step),
    worktree: step.worktree ?? (plan.worktrees && step.writes ? true : undefined),
  });
  working.delete(step);
  occupied.delete(step);
  results.set(step.id, result);
  if (!result.ok) blocked.add(step.id);
  return advance();
}

/** Starts the steps that can start, and resolves when they and all that they lead to are over.
 * @type {() => Promise<unknown>} */
function advance() {
  const started = [];
  waiting = waiting.filter(step => {
    if (blocked.size > 0 && step.dependsOn.some(id => blocked.has(id))) {
      blocked.add(step.id);
      muster.cancel({key: step.id});
    } else if (mayStart(step)) {
      started.push(carryOut(step));
    } else {
      return true;
    }
    return false;
  });
  return Promise.all(started);
}

muster.announce(plan.steps.map(step => ({key: step.id, agent: step.role, team: step.team})));
await advance();

const failures = [...results].filter(([, result]) => !result.ok).map(([id, result]) => `step ${id} failed: ${result.error}`);
if (failures.length > 0) throw `${failures.join("\n")}\nResume the workflow to try again what failed.`;

const needed = new Set(plan.steps.flatMap(step => step.dependsOn));
const last = plan.steps.filter(step => !needed.has(step.id));
return last.length === 1 ? results.get(last[0].id).output : last.map(step => `## ${step.id}\n\n${results.get(step.id).output}`).join("\n\n");
