package missionfile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Limits on decisions, since every agent of the mission is sent them.
const (
	// maxDecision is in characters, for the question and for the answer.
	maxDecision = 4000
	// maxTold is how many bytes of the latest decisions go into one message.
	maxTold = 64 << 10
)

// Decision is a question that was settled.
type Decision struct {
	// Question is empty for a decision that a person made unasked.
	Question string `json:"question"`
	Answer   string `json:"answer"`
	// Run is the id of the run that asked, if one did.
	Run  string    `json:"run"`
	Time time.Time `json:"time"`
}

// Decide adds a decision, unless it is the latest one over again.
func (f Folder) Decide(ctx context.Context, name string, decision Decision) error {
	decision.Question, decision.Answer, decision.Time = clip(decision.Question), clip(decision.Answer), time.Now().UTC()
	return f.Change(ctx, name, func(record *Record) error {
		if count := len(record.Decisions); count > 0 {
			last := record.Decisions[count-1]
			last.Time = decision.Time
			if last == decision {
				return nil
			}
		}
		record.Decisions = append(record.Decisions, decision)
		return nil
	})
}

func clip(text string) string {
	if head := fmt.Sprintf("%.*s", maxDecision, text); len(head) < len(text) {
		return head + "…"
	}
	return text
}

// Briefing is what an agent of the mission is told with its task.
func (r Record) Briefing() string {
	text := fmt.Sprintf("This is part of the mission %q. Do your own task, and leave the rest to the other agents. The mission's objective:\n\n%s", r.Name, r.Objective)
	if len(r.Decisions) > 0 {
		text += "\n\n" + Tell(r.Decisions)
	}
	return text
}

// Tell words decisions for an agent.
func Tell(decisions []Decision) string {
	var items []string
	size := 0
	for i, decision := range slices.Backward(decisions) {
		item := "- " + decision.Answer
		if decision.Question != "" {
			item = "- Question: " + decision.Question + "\nAnswer: " + decision.Answer
		}
		size += len(item)
		if size > maxTold {
			items = append(items, fmt.Sprintf("- (%d earlier ones are left out)", i+1))
			break
		}
		items = append(items, strings.ReplaceAll(item, "\n", "\n  "))
	}
	slices.Reverse(items)
	return "Your supervisor has made these decisions for the mission. Keep to them, and do not ask again:\n\n" + strings.Join(items, "\n")
}
