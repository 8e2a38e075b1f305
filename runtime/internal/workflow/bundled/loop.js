
// The review loop, which is appended to the scripts that use it.

/**
 * Has a reviewer judge the work, and a worker fix it, until it passes or the rounds are used up.
 * @param {string} subject What the work was meant to do.
 * @param {{runId: string, output: string}} [author] The child that did the work, if one did.
 * @returns {Promise<string>} The verdict, if it is a pass. A fail is thrown.
 */
async function reviewLoop(subject, author) {
  const rounds = args.rounds ?? 2;
  if (!Number.isInteger(rounds) || rounds < 0) throw "args.rounds must be a whole number, 0 or more";
  const outputSchema = {
    type: "object",
    required: ["verdict", "findings"],
    properties: {
      verdict: {enum: ["pass", "fail"], description: "fail only if a finding blocks"},
      findings: {type: "string", description: "Your report, in Markdown"},
    },
  };
  /** @type {(text: string) => string} */
  const quoted = text => `<evidence>\n${text}\n</evidence>`;

  muster.takeTurn();
  for (let round = 0; ; round++) {
    const {diff, gates} = await muster.evidence(author?.runId);
    const checks = gates.map(gate => `# The gate \`${gate.command}\` ${gate.passed ? "passed" : "FAILED"}\n\n${quoted(gate.output)}`);
    const review = await runs.run(`review-${round + 1}`, {
      agent: args.reviewer ?? "reviewer", worktreeOf: author?.runId, outputSchema, gate: false,
      task: [
        `Review this work: ${subject}`,
        ...(author ? [`# What its author says\n\n${quoted(author.output.slice(0, 50000))}`] : []),
        diff ? `# The changes\n\n${quoted(diff)}` : "There are no changes to show, so judge the code as it stands.",
        ...checks,
      ].join("\n\n"),
    });
    if (!review.ok) throw `the reviewer failed: ${review.error}`;

    const {verdict, findings} = review.structuredOutput;
    const broken = gates.filter(gate => !gate.passed).map(gate => `The gate \`${gate.command}\` fails.`);
    if (verdict === "pass" && broken.length === 0) return `pass\n\n${findings}`.trim();
    if (round === rounds) throw [`fail, after ${rounds} of ${rounds} fix rounds`, ...broken, findings].join("\n\n");

    emit(`review ${round + 1} asks for changes`);
    // The next round runs the gates, so the worker has none of its own.
    author = await runs.run(`fix-${round + 1}`, {
      agent: args.worker ?? "worker", worktreeOf: author?.runId, gate: false,
      task: [`Fix what a review found in this work: ${subject}`, `# The findings\n\n${findings}`, ...checks].join("\n\n"),
    });
    if (!author.ok) throw `the fix failed: ${author.error}`;
  }
}
