package demo

import (
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// refundsStory works in a worktree, passes its gate, and leaves a diff to comment on and apply.
func refundsStory() story {
	return story{
		name: "refunds", agent: "worker", model: largeModel,
		task:    "Anyone can refund an order. Make refunds need a session",
		gate:    "sh test/run.sh refund",
		script:  refundsScript,
		comment: lineComment{file: "shop.sh", line: 10, text: "Say why refunds need a session"},
		ends:    artifacts.Done,
	}
}

func refundsScript(scene) []scripted.Reply {
	return []scripted.Reply{
		read("I have a worktree to myself, so nothing here reaches your checkout until you apply it.", "shop.sh"),
		thinking("order is guarded and refund is not. The same guard will do.",
			edit("`order` asks for a session, and `refund` does not. It gets the same guard.", "shop.sh",
				`refund) refund_order "$1" ;;`, `refund) require_session "$SHOP_TOKEN" && refund_order "$1" ;;`)),
		write("The gate runs a suite called `refund`, which does not exist yet.", "test/refund_test.sh",
			`check "a stranger is turned away" "$(SHOP_TOKEN= sh shop.sh refund 7 2>&1)" "please sign in"`+"\n"+
				`check "a customer is refunded" "$(SHOP_TOKEN=session-demo sh shop.sh refund 7 && echo refunded)" refunded`+"\n"),
		answer("## Refunds need a session\n\n- `shop.sh refund` now goes through `require_session`, as `order` does.\n" +
			"- A new suite covers a stranger and a customer.\n\nThe diff is ready for your comments, or to apply."),
	}
}
