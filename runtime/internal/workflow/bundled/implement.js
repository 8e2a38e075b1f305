// Scouts, plans and implements a goal, then reviews and fixes the work until it passes.

/** @type {(key: string, agent: string, task: string) => Promise<{runId: string, output: string}>} */
async function step(key, agent, task) {
  const result = await runs.run(key, {agent, task});
  if (!result.ok) throw `${key} failed: ${result.error}`;
  return result;
}

muster.takesArgs("rounds", "reviewer", "worker");
muster.announce(["scout", "plan", "implement", "review-1"].map(key => ({key})));
const found = await step("scout", "scout", `Find the code, the tests and the conventions that this goal touches: ${goal}`);
const plan = await step("plan", "planner", `Plan this goal: ${goal}\n\n# What a scout found\n\n${found.output}`);
const work = await step("implement", args.worker ?? "worker", `Carry out this goal: ${goal}\n\n# The plan\n\n${plan.output}`);
return reviewLoop(goal, work);
