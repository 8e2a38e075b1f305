package demo

import (
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// flakyStory works for some minutes, which leaves time to steer, park and resume it.
func flakyStory() story {
	return story{
		name: "flaky", agent: "worker", model: largeModel,
		task:   "The soak test of orders fails about once a night. Catch it in the act",
		script: flakyScript,
		ends:   artifacts.Done,
	}
}

func flakyScript(scene) []scripted.Reply {
	return []scripted.Reply{
		thinking("A rare failure depends on time, order or chance. I need to know what the test varies.",
			read("First, what the soak test really does.", "test/soak.sh")),
		bash("It places one order a second, and expects each to get a new number. I'll run it in short stretches.", "sh test/soak.sh 1 8"),
		bash("Clean so far. On to the next stretch.", "sh test/soak.sh 9 16"),
		thinking("Sixteen passes prove little. If it were chance, it would not keep to a schedule.",
			bash("Still clean. A failure that comes so seldom needs patience.", "sh test/soak.sh 17 24")),
		progress("", "24 orders placed, and no failure so far"),
		bash("Nothing yet. Going on.", "sh test/soak.sh 25 32"),
		bash("Half a minute of orders, and no clash.", "sh test/soak.sh 33 40"),
		bash("If the clock is to blame, the turn of the minute is the place to look.", "sh test/soak.sh 41 48"),
		bash("Nearly there.", "sh test/soak.sh 49 56"),
		bash("Now across the minute.", "sh test/soak.sh 57 64"),
		read("**Caught it.** At second 60 the order gets the number 0.", "lib/orders.sh"),
		thinking("The number is the clock modulo 60, so it repeats each minute. Nothing needs it to be small.",
			edit("The number wraps each minute, so two orders can share one. The test was right all along.", "lib/orders.sh",
				"  number=$((${ORDER_CLOCK:-0} % 60))\n", "  number=${ORDER_CLOCK:-0}\n")),
		bash("The stretch that failed, again.", "sh test/soak.sh 57 64"),
		bash("And across the next minute.", "sh test/soak.sh 117 124"),
		answer("## The test is sound, and the bug was real\n\n`place_order` took its number from the clock **modulo 60**, so numbers repeated each minute. " +
			"It now uses the whole clock.\n\n- The soak test passes across two turns of the minute.\n- Two orders in the *same* second would still clash. That needs a counter."),
	}
}
