package demo

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// scene is where a conversation stands, worked out from the request.
type scene struct {
	// objective is the task, or the text of the latest retarget. The rest counts from there.
	objective  string
	retargeted bool
	// step is how many of the script's tool calls have run to their end, and results is what they gave.
	step    int
	results []toolResult
	// steers is what the supervisor has said since, and unheard the part that has had no reaction yet.
	steers  []string
	unheard []string
	// repeated is whether the very same request has come before, as it does on a retry or a bare resume.
	repeated bool
	// warned is whether the watchdog has sent the agent back.
	warned bool
	tools  []string
}

type toolResult struct{ tool, text string }

func readScene(request scripted.Request) scene {
	retargetLead := artifacts.Message{Origin: artifacts.FromRetarget}.Prompt()
	var s scene
	// scriptedCall is the tool that the latest reply called, unless that reply was a reaction to a steer.
	var scriptedCall string
	for i, message := range request.Messages {
		switch message.Role {
		case scripted.RoleUser:
			if objective, ok := strings.CutPrefix(message.Text, retargetLead); ok || i == 0 {
				objective, _, _ = strings.Cut(objective, "\n\n---\n\n") // A mission's briefing follows.
				s = scene{objective: objective, retargeted: ok}
				continue
			}
			if strings.HasPrefix(message.Text, watchdogLead) {
				s.warned = true
			} else if message.Text != bareResume {
				s.steers, s.unheard = append(s.steers, message.Text), append(s.unheard, message.Text)
			}
		case scripted.RoleAssistant:
			scriptedCall = ""
			if len(s.unheard) == 0 && len(message.Calls) > 0 {
				scriptedCall = message.Calls[0].Name
			}
			s.unheard = nil
		case scripted.RoleTool:
			if scriptedCall != "" && !wasCut(message.Text) {
				s.step++
				s.results = append(s.results, toolResult{scriptedCall, message.Text})
			}
		}
	}
	s.tools = request.Tools
	return s
}

// bareResume and wasCut know muster's own words, which are all that a model has to go by.
const bareResume = "Continue."

func wasCut(result string) bool {
	return slices.ContainsFunc([]string{"This call was cut", "This call was not run", "This question was withdrawn"},
		func(words string) bool { return strings.Contains(result, words) })
}

// result returns what the latest call of a tool gave, or "" if there has been none.
func (s scene) result(tool string) string {
	for _, result := range slices.Backward(s.results) {
		if result.tool == tool {
			return result.text
		}
	}
	return ""
}

func (s scene) has(tool string) bool { return slices.Contains(s.tools, tool) }

// next is the model's reply in this scene.
func (s scene) next() scripted.Reply {
	if len(s.unheard) > 0 {
		return s.reaction()
	}
	play := script(improvise)
	for _, story := range append(stories(), giftsTasks()...) {
		for _, part := range append(story.children, story) {
			if part.task == s.objective && part.script != nil {
				play = part.script
			}
		}
	}
	replies := play(s)
	reply := replies[min(s.step, len(replies)-1)]
	if len(reply.Calls) == 0 && !reply.Length && len(s.steers) > 0 {
		reply.Text += "\n\n**Along the way you said**\n"
		for _, steer := range s.steers {
			reply.Text += "\n- " + strings.Join(saidIn(steer), "\n- ")
		}
	}
	return reply
}

// reaction takes up review comments with edits, and any other steer with a search for what it is
// about. The script then goes on.
func (s scene) reaction() scripted.Reply {
	latest := s.unheard[len(s.unheard)-1]
	if reply := answerComments(readComments(latest)); len(reply.Calls) > 0 && s.has(agents.ToolEdit) {
		return reply
	}
	if strings.Contains(latest, conflictLead) {
		return keepBothTeas()
	}
	var quotes []string
	for _, steer := range s.unheard {
		quotes = append(quotes, "> "+strings.Join(saidIn(steer), "\n> "))
	}
	word := keyword(strings.Join(saidIn(latest), " "))
	return thinking("The supervisor has stepped in. That comes before my own plan.",
		grep(fmt.Sprintf("%s\n\nUnderstood. Before I go on, I'll check where **%s** comes up.", strings.Join(quotes, "\n\n"), word), word))
}

// excerpt is the start of a text, on one line.
func excerpt(text string) string {
	const limit = 160
	if runes := []rune(plain.Line(text)); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return plain.Line(text)
}

// keyword is the word of a text to search for: one that the shop knows, or else the longest. It is
// only letters, so it is also a pattern that matches itself.
func keyword(text string) string {
	text = strings.ToLower(excerpt(text))
	for _, known := range []string{"discount", "session", "refund", "order", "cart", "price", "total", "test"} {
		if strings.Contains(text, known) {
			return known
		}
	}
	var longest string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) > len(longest) {
			longest = word
		}
	}
	if longest == "" {
		return "shop"
	}
	return longest
}
