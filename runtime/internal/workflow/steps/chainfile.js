// Carries out `plan`, which is compiled from a chain file, and declared above.

/**
 * @typedef {{as?: string, fileOnly?: boolean, options: {output?: string | false}}} Link
 * @typedef {{id: string, role: string, task: string, model?: string, skills: string[] | null, link: Link}} Step
 */

/** How many characters of a result a step is handed. */
const room = 200000;
/** @type {Map<string, string>} What each variable stands for. */
const values = new Map([["task", goal], ["chain_dir", "."]]);

/** Fills in the variables in one pass, so that a result which quotes one stays as it is.
 * @type {(step: Step) => string} */
function taskOf(step) {
  const task = step.task.replace(/\{([^{}]*)\}/g, (written, name) => values.get(name) ?? written);
  if (!values.has("previous") || /\{(previous|outputs\.[^{}]*)\}/.test(step.task)) return task;
  return `${task}\n\n# Result of the step before yours\n\n${values.get("previous")}`;
}

muster.announce(plan.steps.map(step => ({key: step.id, agent: step.role})));
/** @type {{ok: boolean, output: string, runId: string, error: string | null, worktree?: {path: string}} | undefined} */
let last;
for (const [i, step] of plan.steps.entries()) {
  const {as, fileOnly, options} = step.link;
  last = await runs.run(step.id, {
    ...options, agent: step.role, task: taskOf(step), model: step.model, skills: step.skills, worktreeOf: last?.worktree ? last.runId : undefined,
  });
  if (!last.ok) {
    for (const skipped of plan.steps.slice(i + 1)) muster.cancel({key: skipped.id});
    throw `step ${step.id} failed: ${last.error}\nResume the workflow to try again what failed.`;
  }
  const result = last.output.length > room ? `${last.output.slice(0, room)}\n\n[Cut here. The rest: muster status ${last.runId}]` : last.output;
  values.set("previous", fileOnly ? `The result is in the file ${options.output}.` : result);
  if (as) values.set(`outputs.${as}`, result);
}
return last.output;
