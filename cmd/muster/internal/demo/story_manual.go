package demo

import (
	"fmt"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

const manualWorkflow = `const lanes = await runs.lanes(["price", "cart", "session"].map(part => ({
  key: part,
  stages: [
    {key: "write", agent: "worker", model: "scripted/small", task: "Write the manual's page for lib/" + part + ".sh"},
    {key: "review", agent: "reviewer", task: "Check docs/" + part + ".md against the code"},
    {key: "fix", agent: "worker", model: "scripted/small", task: "Add the example that docs/" + part + ".md lacks"},
  ],
})));
for (const lane of lanes) emit(lane.key + ": " + lane.stages.map(stage => stage.ok ? "passed" : "failed").join(", "));
if (lanes.some(lane => lane.failedStage)) throw new Error("a page was not finished");
return "The manual has three pages in docs/, each written, reviewed and fixed in a lane of its own.";
`

// manualStory is a workflow of three lanes, each with a worktree that is applied once its stages have passed.
func manualStory() story {
	manual := story{name: "manual", task: "Write the shop's manual, a page to a lane", workflow: manualWorkflow, ends: artifacts.Done}
	for _, page := range []manualPage{
		{"price", "`price_of SKU` prints an item's price in cents, and fails for an unknown item.", "price_of sencha"},
		{"cart", "`cart_total SKU...` prints the sum in cents. An item may be named twice.", "cart_total sencha teapot"},
		{"session", "`new_session USER` prints a token, and `require_session TOKEN` checks one.", `require_session "$(new_session demo)"`},
	} {
		manual.children = append(manual.children,
			story{task: "Write the manual's page for " + page.code(), script: page.writeScript},
			story{task: "Check " + page.file() + " against the code", script: page.reviewScript},
			story{task: "Add the example that " + page.file() + " lacks", script: page.fixScript},
		)
	}
	return manual
}

// manualPage is the work of one lane.
type manualPage struct{ part, summary, example string }

func (p manualPage) code() string { return "lib/" + p.part + ".sh" }
func (p manualPage) file() string { return "docs/" + p.part + ".md" }

func (p manualPage) writeScript(scene) []scripted.Reply {
	return []scripted.Reply{
		read("The page must say what the code does, so the code comes first.", p.code()),
		bash("A page should describe only what works.", "sh test/run.sh price"),
		write("It is short, and so is its page.", p.file(), fmt.Sprintf("# %s\n\n%s\n", p.code(), p.summary)),
		answer(fmt.Sprintf("`%s` describes `%s`.", p.file(), p.code())),
	}
}

func (p manualPage) reviewScript(scene) []scripted.Reply {
	return []scripted.Reply{
		read("I'll read the page as a newcomer would.", p.file()),
		read("And now the code that it describes.", p.code()),
		answer("The page agrees with the code. It lacks **an example**."),
	}
}

func (p manualPage) fixScript(scene) []scripted.Reply {
	return []scripted.Reply{
		edit("The review asks for an example.", p.file(), p.summary+"\n", p.summary+"\n\n    "+p.example+"\n"),
		bash("And the suite once more, before the lane is applied.", "sh test/run.sh price"),
		answer(fmt.Sprintf("`%s` has its example.", p.file())),
	}
}
