// Does tasks side by side: one for each line of the goal, or those of args.tasks.

if (!Array.isArray(args)) muster.takesArgs("tasks", "agent", "concurrency", "failFast");

/** @type {(string | {task: string})[]} */
const tasks = args.tasks ?? (Array.isArray(args) ? args : goal.split("\n").map(line => line.trim()).filter(Boolean));
if (!Array.isArray(tasks) || tasks.length === 0) throw `there is no task; give one on each line of the goal, or --args '{"tasks": ["A", "B"]}'`;

const children = tasks.map((task, index) => {
  const child = {key: `task-${index + 1}`, agent: args.agent ?? "worker", ...(typeof task === "string" ? {task} : task)};
  return goal && args.tasks ? {...child, task: `${child.task}\n\nThis is part of a larger goal: ${goal}`} : child;
});
const results = await runs.all(children, {concurrency: args.concurrency, failFast: args.failFast});

const failures = results.filter(result => !result.ok).map(result => `${result.key} failed: ${result.error}`);
if (failures.length > 0) throw `${failures.join("\n")}\nResume the workflow to try again what failed.`;
return results.map(result => `## ${result.key}\n\n${result.output}`).join("\n\n");
