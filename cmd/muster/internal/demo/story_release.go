package demo

import (
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// releaseStory needs an approval, and ends by whether it got one.
func releaseStory() story {
	return story{
		name: "release", agent: "worker", model: smallModel,
		task:   "Write the changelog for 1.4.0, tag it and push the tag",
		script: releaseScript,
		reply:  artifacts.Allow,
		ends:   artifacts.Done,
	}
}

func releaseScript(s scene) []scripted.Reply {
	ending := "## 1.4.0 is tagged, but not pushed\n\nThe push was not allowed, so I have left it:\n\n> " + excerpt(s.result(agents.ToolBash)) +
		"\n\nWhen you are ready, run `git push origin v1.4.0`."
	if strings.Contains(s.result(agents.ToolBash), "v1.4.0 -> v1.4.0") {
		ending = "## 1.4.0 is out\n\n- `CHANGELOG.md` lists discounts, orders and refunds.\n- The tag `v1.4.0` is on `origin`."
	}
	return []scripted.Reply{
		bash("What has changed since the last release?", "git log --oneline v1.3.0..HEAD"),
		read("Two commits, both of which a customer would notice. I'll match the style of the changelog.", "CHANGELOG.md"),
		edit("Newest first, with a line for each change.", "CHANGELOG.md", "## 1.3.0\n",
			"## 1.4.0\n\n- Items can be sold at a discount.\n- Signed-in customers can place orders.\n- Orders can be refunded.\n\n## 1.3.0\n"),
		bash("Prices must be right before anything ships.", "sh test/run.sh price"),
		thinking("Other agents have changes in this folder. I must commit only my own file.",
			bash("They are. I'll commit the changelog alone, and tag that.", `git commit -m "Release 1.4.0" CHANGELOG.md && git tag v1.4.0`)),
		bash("All that is left is to publish the tag.", "git push origin v1.4.0"),
		answer(ending),
	}
}
