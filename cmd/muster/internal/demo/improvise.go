package demo

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
)

// improvise is the script for any task that no story has: one from the picker, or a retarget.
func improvise(s scene) []scripted.Reply {
	task, word := excerpt(s.objective), keyword(s.objective)
	opening := "I'll start with the layout of the project."
	if s.retargeted {
		opening = "Changing course. My objective is now:\n\n> " + task + "\n\nI'll take a fresh look at the project."
	}
	replies := []scripted.Reply{thinking("The task: "+task+"\n\nI should see what is there before I decide anything.", ls(opening))}

	// The picker can name any folder, and a script must not write into somebody's own.
	if s.step > 0 && !strings.Contains(s.result(agents.ToolLs), "shop.sh") {
		return append(replies, answer("This folder is not the demo's shop, so I have left it alone. For real work, quit the demo and run `muster`."))
	}

	file := fileAbout(word)
	replies = append(replies,
		grep(fmt.Sprintf("It is a small shop in POSIX sh, with its logic in `lib/`. Next, where **%s** comes up.", word), word),
		thinking("One file matters most here. I'll read it whole, and not guess from the matches.",
			read(fmt.Sprintf("`%s` looks like the place to begin.", file), file)),
		read("And the test runner, to see how a change would be checked.", "test/run.sh"),
	)
	const disclaimer = "\n\n*The demo's model follows a script. A real one would take it from here.*"
	if !s.has(agents.ToolWrite) || !s.has(agents.ToolBash) {
		return append(replies, answer(fmt.Sprintf("## Findings\n\n> %s\n\n"+
			"1. Start in `%s`.\n2. `shop.sh` is the only entry point, so check its `case` for callers.\n"+
			"3. Add a suite under `test/`, and run it with `sh test/run.sh NAME`.%s", task, file, disclaimer)))
	}
	note := "notes/" + word + ".md"
	if strings.Contains(s.result(agents.ToolGrep), note) {
		replies = append(replies, read("There is a plan for this already. I'll read it before I replace it.", note))
	}
	return append(replies,
		write("I have what I need. I'll write the plan down where the next person will find it.", note,
			fmt.Sprintf("# %s\n\n- [ ] Change `%s`\n- [ ] Add a suite under `test/`\n- [ ] Add a line to `CHANGELOG.md`\n", task, file)),
		bash("Now the price suite, for a baseline.", "sh test/run.sh price"),
		answer(fmt.Sprintf("## Ready to start\n\n> %s\n\n- The change belongs in `%s`.\n- The plan is in `%s`.%s", task, file, note, disclaimer)),
	)
}

func fileAbout(word string) string {
	switch word {
	case "discount", "session", "cart", "price":
		return "lib/" + word + ".sh"
	case "order", "refund":
		return "lib/orders.sh"
	default:
		return "shop.sh"
	}
}
