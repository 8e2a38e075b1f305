package demo

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// stories are the runs that the demo starts with. Most share one folder, so each edits files of its own.
func stories() []story {
	return []story{
		cacheStory(), refundsStory(), manualStory(), roundingStory(), flakyStory(), releaseStory(), authMapStory(), catalogueStory(),
		teaStory("jasmine", "725", "Jasmine pearls"), teaStory("matcha", "1850", "Matcha from Uji"),
	}
}

// story is one run of the demo.
type story struct {
	name, agent, model, task string
	script                   script
	// With no terminal, the story's request is given reply, after steer if there is one.
	steer, reply string
	// A story with a gate has a worktree. With no terminal, its diff gets comment, and is then applied.
	gate    string
	comment lineComment
	// lands has it go through the merge queue instead, once all the stories have ended.
	lands bool
	// watched gives the run a watchdog.
	watched bool
	// workflow is the text of a script, and children are the stories of the runs that it launches.
	workflow string
	children []story
	ends     artifacts.State
}

// script gives all the model's replies in a story, as far as the scene can tell them. Each but the
// last calls a tool. It keeps no state, so a run can be parked, resumed or forked at any point.
type script func(scene) []scripted.Reply

// tempo is how fast the demo plays. The zero tempo has no pauses.
type tempo struct {
	// firstWord is the pause before a reply, and word the pause before each word of it.
	firstWord, word time.Duration
	// checkSeconds is how long each of the shop's checks takes.
	checkSeconds int
}

func lifelike() tempo {
	return tempo{firstWord: 700 * time.Millisecond, word: 70 * time.Millisecond, checkSeconds: 2}
}

// demoModel is the scripted model.
type demoModel struct {
	tempo tempo
	// seen holds the hash of each request so far.
	seen sync.Map
}

func (m *demoModel) reply(request scripted.Request) scripted.Reply {
	select {
	case <-time.After(m.tempo.firstWord):
	case <-request.HungUp():
	}
	s := readScene(request)
	_, s.repeated = m.seen.LoadOrStore(sha256.Sum256(request.Body), true)
	reply := s.next()
	if s.has(reportTool) {
		reply = reviewAsWatchdog(s.objective)
	}
	reply.Pace, reply.Usage = m.tempo.word, usageOf(request, reply)
	return reply
}

// usageOf counts tokens as a provider with a prompt cache would, for a project of some size.
func usageOf(request scripted.Request, reply scripted.Reply) *scripted.Usage {
	const bytesPerToken, projectTokens, reasoningTokens = 4, 9000, 300
	prompt := int64(projectTokens + len(request.Body)/bytesPerToken + 400*len(request.Messages))
	usage := &scripted.Usage{Input: prompt, Output: int64(reasoningTokens + (len(reply.Text)+len(reply.Thinking))/bytesPerToken)}
	if len(request.Messages) > 1 {
		usage.CacheRead = prompt * 4 / 5
		usage.Input -= usage.CacheRead
	}
	return usage
}

// The steps of a script: what the model says, and the tool that it then calls.

func call(text, tool string, arguments any) scripted.Reply {
	reply := scripted.Tool(tool, arguments)
	reply.Text = text
	return reply
}

type args = map[string]string

func ls(text string) scripted.Reply { return call(text, agents.ToolLs, args{}) }

func read(text, path string) scripted.Reply { return call(text, agents.ToolRead, args{"path": path}) }

func grep(text, pattern string) scripted.Reply {
	return call(text, agents.ToolGrep, args{"pattern": pattern})
}

func bash(text, command string) scripted.Reply {
	return call(text, agents.ToolBash, args{"command": command})
}

func edit(text, path, oldText, newText string) scripted.Reply {
	return call(text, agents.ToolEdit, args{"path": path, "oldText": oldText, "newText": newText})
}

func write(text, path, content string) scripted.Reply {
	return call(text, agents.ToolWrite, args{"path": path, "content": content})
}

func progress(text, message string) scripted.Reply {
	return call(text, agents.ToolContactSupervisor, args{"reason": "progress_update", "message": message})
}

func ask(text, question string, options ...string) scripted.Reply {
	return call(text, agents.ToolContactSupervisor, struct {
		Reason  string   `json:"reason"`
		Message string   `json:"message"`
		Options []string `json:"options"`
	}{"need_decision", question, options})
}

func answer(text string) scripted.Reply { return scripted.Reply{Text: text} }

func thinking(thought string, reply scripted.Reply) scripted.Reply {
	reply.Thinking = thought
	return reply
}
