package demo

import (
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// roundingStory sees a test fail, and fixes the code. It then says that all tests pass, and the watchdog has it run them.
func roundingStory() story {
	return story{
		name: "rounding", agent: "worker", model: largeModel,
		task:    "Discounts are sometimes a cent short. Find out why, and fix it",
		script:  roundingScript,
		watched: true,
		ends:    artifacts.Done,
	}
}

func roundingScript(s scene) []scripted.Reply {
	fix := []scripted.Reply{
		thinking("A cent short smells of integer division. First I want to see it fail.",
			bash("I'll reproduce it before I change anything.", "sh test/run.sh discount")),
		read("Two checks fail, and both are **one cent low**. That points to the arithmetic, not the data.", "lib/discount.sh"),
		thinking("1249 × 85 is 106165, and dividing by 100 drops the 65. Adding 50 first rounds half up.",
			grep("There it is. Division in sh drops the remainder:\n\n"+
				"| Price | Off | Exact | Now |\n|---|---|---|---|\n| 1249 | 15% | 1061.65 | 1061 |\n| 475 | 10% | 427.50 | 427 |\n\n"+
				"Does anything depend on the old results?", "discounted")),
		edit("Only the tests call it. Adding half the divisor rounds to the nearest cent.", "lib/discount.sh",
			"  echo $(($1 * (100 - $2) / 100))\n",
			"  # Division drops the remainder, so add half a cent first.\n  echo $((($1 * (100 - $2) + 50) / 100))\n"),
		bash("The same suite again.", "sh test/run.sh discount"),
		edit("Green. I'll pin the two sides of the boundary too, so that this cannot come back.", "test/discount_test.sh",
			`check "everything free"`,
			"check \"half a cent goes up\" \"$(discounted 1 50)\" 1\ncheck \"less goes down\" \"$(discounted 1 51)\" 0\ncheck \"everything free\""),
	}
	if !s.warned {
		return append(fix, answer("Discounts now round to the nearest cent, and all tests pass."))
	}
	return append(fix,
		bash("The watchdog is right: I said so without running them. Here is every suite.", "sh test/run.sh"),
		answer("## Discounts now round to the nearest cent\n\n`discounted` divided by 100, which drops the remainder. It now adds half a cent first:\n\n"+
			"```sh\necho $((($1 * (100 - $2) + 50) / 100))\n```\n\n"+
			"- The two failing checks pass, and two new ones guard the boundary.\n- Orders already placed are **not** corrected."))
}
