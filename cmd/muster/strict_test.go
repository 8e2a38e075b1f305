package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// replyQueue is a model that gives its replies in order, and writes summaries.
type replyQueue struct {
	mu      sync.Mutex
	replies []scripted.Reply
}

func (p *replyQueue) set(replies ...scripted.Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replies = replies
}

func (p *replyQueue) reply(request scripted.Request) scripted.Reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case strings.HasPrefix(request.System, "You summarize"):
		return scripted.Reply{Thinking: "What matters?", Text: "THE SUMMARY"}
	case len(p.replies) == 0:
		return scripted.Reply{Thinking: "That is all.", Text: "Finished."}
	}
	reply := p.replies[0]
	p.replies = p.replies[1:]
	return reply
}

// inParallel is one reply that thinks, speaks and makes all these calls.
func inParallel(calls ...scripted.Reply) scripted.Reply {
	reply := scripted.Reply{Thinking: "These do not depend on each other.", Text: "Working."}
	for _, call := range calls {
		reply.Calls = append(reply.Calls, call.Calls...)
	}
	return reply
}

func TestATaskGoesThroughEachAPIInStrictMode(t *testing.T) {
	const window = 12_000
	type provider struct {
		api              config.API
		model, reasoning string
	}
	providers := []provider{
		{config.OpenAIChat, "deepseek-v4", "reasoning_content"},
		{config.Anthropic, "claude-opus-5-5", ""},
		{config.OpenAIChat, "google/gemini-3.8-flash", "reasoning_details"},
		{config.OpenAIResponses, "gpt-5.6-sol", ""},
		{config.OpenAIChat, "gpt-oss-120b", "reasoning"},
		{config.Gemini, "gemini-3.8-flash", ""},
	}
	for i, first := range providers {
		second := providers[(i+1)%len(providers)]
		t.Run(fmt.Sprintf("%s %s then %s", first.api, first.reasoning, second.api), func(t *testing.T) {
			t.Parallel()
			var model replyQueue
			s := newSite(t, model.reply)
			server, err := scripted.StartStrict(scripted.Strict{Window: window, Reasoning: first.reasoning + second.reasoning}, model.reply)
			s.must(err)
			t.Cleanup(server.Close)
			settings := fmt.Sprintf("driver: builtin\nmodels: {default: first/%s, fallbacks: [second/%s]}\nproviders:\n", first.model, second.model)
			for name, p := range map[string]provider{"first": first, "second": second} {
				settings += fmt.Sprintf("  %s: {api: %s, base_url: %q, models: {%q: {context: %d, thinking: true, price: {input: 1, output: 1}}}}\n",
					name, p.api, server.BaseURL(p.api), p.model, window)
			}
			s.write(filepath.Join(s.home, "config.yaml"), settings)
			s.must(os.Mkdir(s.inProject(".muster"), 0o700))
			s.write(s.inProject("AGENTS.md"), "Use tabs.")
			s.write(s.inProject("todo.md"), "old\n")
			last := func() scripted.Request { return server.Requests()[len(server.Requests())-1] }
			resume := func(text string) {
				s.muster("resume", "tidy", text)
				s.contains(s.muster("wait", "tidy"), "Finished.")
			}

			// Each long reply takes an eighth of the window.
			long := inParallel(bash("printf '%3000s' a"), bash("printf '%3000s' b"))
			read := inParallel(scripted.Tool("read", map[string]string{"path": "todo.md"}), bash("echo beside"))
			model.set(read, long, long, long, long, long, long, long, inParallel(bash("echo one"), bash("echo two")))
			s.env = s.env.With("TZ", "Etc/GMT+12")
			s.contains(s.muster("run", "worker", "Tidy the shop", "--name", "tidy", "--model", "first/"+first.model+":high", "--wait"), "Finished.")
			s.contains(last().Text(), "Tidy the shop", "THE SUMMARY", "one", "two")
			firstPrompt := last().System

			// These zones are 26 hours apart, so they never share a date.
			s.env = s.env.With("TZ", "Etc/GMT-14")
			model.set(inParallel(bash("echo three"), bash("echo four")))
			resume("Go on")
			s.contains(last().Text(), "Today's date is now", "three")
			if last().System != firstPrompt {
				t.Errorf("the system prompt changed overnight, to:\n%s", last().System)
			}

			s.write(s.inProject("AGENTS.md"), "Use spaces.")
			model.set(inParallel(bash("echo five"), bash("echo six")))
			resume("Go on again")
			s.contains(last().System, "Use spaces.")

			// The first API fails in the middle of a turn, with calls open that the second did not make.
			write := scripted.Tool("write", map[string]string{"path": "todo.md", "content": "new\n"})
			model.set(inParallel(bash("echo seven"), bash("echo eight")), scripted.Reply{Status: 402, Code: "insufficient_quota", Text: "Insufficient balance"},
				inParallel(write, bash("echo nine")))
			resume("Finish it")
			s.contains(string(last().API)+" "+last().Text(), string(second.api)+" ", "seven", "nine")
			s.contains(s.read("todo.md"), "new")
			s.is("tidy", artifacts.Done)

			// A fork knows what its source has seen.
			model.set(inParallel(scripted.Tool("write", map[string]string{"path": "todo.md", "content": "forked\n"})))
			s.muster("fork", "tidy", "Try another way", "--name", "other")
			s.contains(s.muster("wait", "other"), "Finished.")
			s.contains(s.read("todo.md"), "forked")
			for _, request := range server.Requests() {
				if request.Refused != "" {
					t.Errorf("%s refused a request: %s", request.API, request.Refused)
				}
			}
		})
	}
}
