package mission

import (
	"fmt"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// Summary says in a line how the mission stands, safe to show.
func (m Mission) Summary() string {
	parts := []string{fmt.Sprintf("mission %s (%s) is %s: %d of %s finished", plain.Line(m.Name), m.Title(), m.State, m.Finished, count(m.Total, "task"))}
	links := map[string]int{}
	for _, link := range m.Links {
		links[link.Kind]++
	}
	for _, part := range []struct {
		count int
		noun  string
	}{{links["commit"], "commit"}, {links["pull_request"], "pull request"}, {len(m.Decisions), "decision"}} {
		if part.count > 0 {
			parts = append(parts, count(part.count, part.noun))
		}
	}
	return strings.Join(append(parts, m.Spending()), ", ")
}

// Title is a few words made from the objective, safe to show.
func (m Mission) Title() string { return artifacts.Run{Task: m.Objective, Agent: m.Name}.Title() }

func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", number, noun)
}
