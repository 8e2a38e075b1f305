package demo

import (
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// authMapStory only reads, and is soon done.
func authMapStory() story {
	return story{
		name: "auth-map", agent: "scout", model: smallModel,
		task:   "Map where sessions are checked, and where they are not",
		script: authMapScript,
		ends:   artifacts.Done,
	}
}

func authMapScript(scene) []scripted.Reply {
	return []scripted.Reply{
		grep("I'll find every mention first.", "session"),
		read("One file defines them.", "lib/session.sh"),
		read("Now the commands, to see which of them ask for one.", "shop.sh"),
		thinking("order is guarded and refund is not. Perhaps refund_order checks for itself.",
			read("`refund` has no check here. It may have its own.", "lib/orders.sh")),
		answer("## Where sessions are checked\n\n" +
			"| Command | Checked | Where |\n|---|---|---|\n| `price` | no need | |\n| `total` | no need | |\n| `order` | yes | `shop.sh:9` |\n| `refund` | **no** | `shop.sh:10` |\n\n" +
			"Two things to fix:\n\n1. **Anyone can refund any order.** Neither `shop.sh` nor `refund_order` calls `require_session`.\n" +
			"2. A token is the user's name with a prefix (`lib/session.sh:3`), so it can be guessed."),
	}
}
