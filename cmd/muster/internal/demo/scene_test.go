package demo

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// conversation plays the driver's part: it asks the model, and gives each call a result.
type conversation struct{ request scripted.Request }

func begin(task string, tools ...string) *conversation {
	c := &conversation{scripted.Request{Tools: tools}}
	c.say(task)
	return c
}

func (c *conversation) say(text string) {
	c.request.Messages = append(c.request.Messages, scripted.Message{Role: scripted.RoleUser, Text: text})
}

func (c *conversation) turn(result string) scripted.Reply {
	reply := readScene(c.request).next()
	c.request.Messages = append(c.request.Messages, scripted.Message{Role: scripted.RoleAssistant, Text: reply.Text, Calls: reply.Calls})
	if len(reply.Calls) > 0 {
		c.request.Messages = append(c.request.Messages, scripted.Message{Role: scripted.RoleTool, Text: result})
	}
	return reply
}

// finish plays to the answer, and returns it with the tools that were called on the way.
func (c *conversation) finish(result string) (answer, tools string) {
	for {
		reply := c.turn(result)
		if len(reply.Calls) == 0 {
			return reply.Text, strings.TrimSpace(tools)
		}
		tools += " " + reply.Calls[0].Name
	}
}

func TestASteerIsTakenUpAndCostsNoStep(t *testing.T) {
	for _, story := range []story{cacheStory(), roundingStory(), flakyStory(), releaseStory(), authMapStory()} {
		undisturbed, steered := begin(story.task), begin(story.task)
		undisturbed.turn("ok")
		steered.turn("ok")
		steered.say("Mind the teapots")
		if reaction := steered.turn("ok"); !strings.Contains(reaction.Text, "> Mind the teapots") {
			t.Errorf("%s reacted with %q", story.name, reaction.Text)
		}
		_, want := undisturbed.finish("ok")
		if answer, got := steered.finish("ok"); got != want || !strings.Contains(answer, "Mind the teapots") {
			t.Errorf("%s called %q, want %q, and answered %q", story.name, got, want, answer)
		}
	}
}

func TestARetargetStartsAfresh(t *testing.T) {
	c := begin(flakyStory().task, agents.ToolWrite, agents.ToolBash)
	c.turn("ok")
	c.say(artifacts.Message{Origin: artifacts.FromRetarget, Text: "Add gift carts"}.Prompt())
	if opening := c.turn("shop.sh"); !strings.Contains(opening.Text, "> Add gift carts") {
		t.Errorf("got %q", opening.Text)
	}
	if answer, tools := c.finish("ok"); tools != "grep read read write bash" || !strings.Contains(answer, "lib/cart.sh") {
		t.Errorf("called %q, and answered %q", tools, answer)
	}
}

func TestATaskFromThePickerKeepsToItsToolsAndToTheShop(t *testing.T) {
	if _, tools := begin("???", agents.ToolRead).finish("shop.sh"); tools != "ls grep read read" {
		t.Errorf("an agent that cannot write called %q", tools)
	}
	if _, tools := begin("Fix it", agents.ToolWrite, agents.ToolBash).finish("main.go"); tools != "ls" {
		t.Errorf("in a folder that is not the shop it called %q", tools)
	}
}
