package demo

import (
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// catalogueStory fails at the length limit, and does better when it is resumed.
func catalogueStory() story {
	return story{
		name: "catalogue", agent: "worker", model: smallModel,
		task:   "Write a catalogue page for every item, with tasting notes",
		script: catalogueScript,
		ends:   artifacts.Failed,
	}
}

func catalogueScript(s scene) []scripted.Reply {
	start := read("Let me see what the shop sells.", "data/prices.txt")
	if s.step == 1 && !s.repeated && len(s.steers) == 0 {
		return []scripted.Reply{start, {
			Length: true,
			Text: "Six items. I'll give the whole catalogue here, in one go.\n\n### Assam, second flush\n\n" +
				"Malty and bright, with a coppery cup that stands up to milk. To understand it, we must begin with the monsoon, " +
				"and with the river that the monsoon feeds, and with the soil that the river has laid down over",
		}}
	}
	return []scripted.Reply{
		start,
		thinking("My last reply ran into the length limit. Short notes, in a file, will not.",
			write("That was far too long. This time it goes in a file, with a line for each item.", "CATALOGUE.md",
				"# Catalogue\n\n| Item | Price | Notes |\n|---|---|---|\n| Assam | $6.50 | Malty and bright |\n| Sencha | $8.99 | Grassy and sweet |\n"+
					"| Oolong | $12.49 | Orchid and butter |\n| Rooibos | $4.75 | Honey, and no caffeine |\n| Teapot | $29.99 | Cast iron |\n| Strainer | $3.50 | Steel |\n")),
		answer("`CATALOGUE.md` now lists all six items, each with its price and a short note."),
	}
}
