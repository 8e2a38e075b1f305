package demo

import (
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// cacheStory asks a question, and builds what the answer chose.
func cacheStory() story {
	return story{
		name: "cache", agent: "worker", model: largeModel,
		task:   "Add a cache in front of the price lookup",
		script: cacheScript,
		steer:  "Keep the arguments of price_of as they are",
		reply:  "Flat files",
		ends:   artifacts.Done,
	}
}

func cacheScript(s scene) []scripted.Reply {
	choice := s.result(agents.ToolContactSupervisor)
	kind, tradeOff := "in memory", "It lasts for one process, so it can never go stale."
	change := edit("**In memory** it is. The list is read once, when the file is loaded.", "lib/price.sh",
		"  done <data/prices.txt\n  echo \"no such item: $1\" >&2\n  return 1\n}\n",
		"  done <<LIST\n$price_list\nLIST\n  echo \"no such item: $1\" >&2\n  return 1\n}\n\n"+
			"# The cache: the whole list, read once.\nprice_list=$(while read -r line; do echo \"$line\"; done <data/prices.txt)\n")
	switch lower := strings.ToLower(choice); {
	case strings.Contains(lower, "file"), strings.Contains(lower, "disk"):
		kind, tradeOff = "in flat files", "It is shared between processes, and a newer `data/prices.txt` makes it stale."
		change = edit("**Flat files** it is: one for each item, trusted only while it is newer than the list.", "lib/price.sh",
			"price_of() {\n  while read -r sku cents _; do\n    if [ \"$sku\" = \"$1\" ]; then\n",
			"price_of() {\n  cached=\"${TMPDIR:-/tmp}/price-$1\"\n  if [ \"$cached\" -nt data/prices.txt ] && read -r cents <\"$cached\"; then\n"+
				"    echo \"$cents\"\n    return\n  fi\n  while read -r sku cents _; do\n    if [ \"$sku\" = \"$1\" ]; then\n      echo \"$cents\" >\"$cached\"\n")
	case !strings.Contains(lower, "memory"):
		change.Text = "> " + excerpt(choice) + "\n\nThe nearest that I can do with sh alone is to keep the list **in memory**."
	}
	return []scripted.Reply{
		thinking("A cache is only worth it if the lookup is slow and repeated. I should check both.",
			read("I'll start with the lookup itself.", "lib/price.sh")),
		grep("It scans `data/prices.txt` from the top on **every call**. Who calls it?", "price_of"),
		thinking("The two designs go stale in different ways. That is the owner's call, not mine.",
			ask("`cart_total` calls it once for each item, so a cache will pay off. There are two ways to keep one:\n\n"+
				"- **In memory** is simple, but each process starts cold.\n- **Flat files** are shared, but can go stale.",
				"Should the cache live in memory or in flat files?", "In memory", "Flat files")),
		change,
		bash("Now the suite, which asks for the same price twice.", "sh test/run.sh price"),
		bash("And once through the front door.", "sh shop.sh total sencha teapot sencha"),
		answer("## The price lookup has a cache\n\nIt lives **" + kind + "**, as you chose. " + tradeOff + "\n\n" +
			"- `price_of` takes the same arguments, so no caller changes.\n- An unknown item is still an error.\n- The four price checks pass."),
	}
}
