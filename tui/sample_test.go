package tui

import (
	"time"

	"github.com/agent-muster/muster/artifacts"
)

const shop = "/home/demo/shop"

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return noon.Add(-time.Duration(seconds) * time.Second) }

func sample(id, name string, state artifacts.State, age int, task string, cost float64) artifacts.Run {
	run := artifacts.Run{
		ID: id, Name: name, Source: artifacts.SourceMuster, Agent: "worker", Driver: "builtin", Model: "local/big", State: state,
		Task: task, Cwd: shop, Created: ago(age), Changed: ago(age / 2), Worked: time.Duration(age/2) * time.Second, Turns: 4, ToolCalls: 3,
		Usage: artifacts.Usage{Input: 52_000, Output: 1800, Window: 31_000, WindowLimit: 200_000, CostUSD: &cost},
	}
	if state == artifacts.Running {
		run.WorkingSince = run.Changed
	}
	return run
}

func asking(run artifacts.Run, waited int, request artifacts.Request) artifacts.Run {
	request.ID, request.Run, request.Asked = run.ID+"-1", run.ID, ago(waited)
	run.Attention, run.Requests, run.WorkingSince = artifacts.AttentionRequest, []artifacts.Request{request}, time.Time{}
	return run
}

func sampleRuns() []artifacts.Run {
	cache := asking(sample("k3f9", "cache", artifacts.Running, 300, "Add a cache in front of the price lookup", 0.42), 40,
		artifacts.Request{Kind: artifacts.Decision, Message: "Should the cache use SQLite or flat files?", Options: []string{"SQLite", "Flat files"}})
	push := asking(sample("p4sh", "publish", artifacts.Running, 200, "Tag and push 1.4", 0.11), 25, artifacts.Request{
		Kind: artifacts.Approval, Message: "bash wants to run",
		Call: &artifacts.ToolCall{ID: "c1", Name: "bash", Subject: "git push origin v1.4.0", Args: `{"command":"git push origin v1.4.0","timeout":60}`},
	})
	push.Driver, push.Model, push.Usage.Estimate = "claude", "sonnet", true
	form := asking(sample("i7vw", "billing", artifacts.Running, 100, "Plan the billing page", 0.03), 10,
		artifacts.Request{Kind: artifacts.Interview, Message: "Before I plan this:\n1. Which currencies?\n2. Is tax included?"})

	scout := sample("a2mp", "", artifacts.Running, 38, "Map where sessions are checked", 0.02)
	scout.Agent, scout.Activity, scout.Cwd = "scout", `grep "session" src/`, "/home/demo/site"
	scout.Steers = []artifacts.SteerStatus{{ID: "s1", Text: "Skip the vendor folder", State: artifacts.ReceiptQueued, Mode: artifacts.ModeFollowUp}}
	flaky := sample("f5ky", "flaky", artifacts.Parked, 900, "Find the flaky test", 0.2)
	flaky.Driver, flaky.Error = "codex", &artifacts.Error{Code: "usage_limit", Message: "every model has reached its usage limit"}
	flaky.ResumeAt = noon.Add(125 * time.Minute)
	migrate := sample("m8gr", "migrate", artifacts.Failed, 360, "Migrate the orders table", 0.2)
	migrate.Driver, migrate.Error = "pi", &artifacts.Error{Code: artifacts.CodeProvider, Message: "the provider answered 500 five times"}
	docs := sample("d6cs", "docs", artifacts.Done, 1200, "Document the cart", 0.09)
	docs.Output, docs.FailedTools = "I wrote **docs/cart.md**.", 1
	docs.ToolErrors = []artifacts.ToolError{{Tool: "bash", Subject: "make docs", Error: "make: No rule to make target 'docs'"}}

	release := sample("r9ls", "release", artifacts.Running, 400, "Ship 1.4", 0)
	release.Agent, release.Usage = "workflow", artifacts.Usage{}
	runs := []artifacts.Run{cache, push, form, scout, flaky, migrate, docs, release}
	for i, stage := range []struct {
		lane, name string
		state      artifacts.State
	}{
		{"api", "write", artifacts.Done},
		{"api", "review", artifacts.Running},
		{"ui", "write", artifacts.Done},
		{"ui", "review", artifacts.Done},
		{"ui", "fix", artifacts.Queued},
	} {
		child := sample("c"+string(rune('2'+i))+"ld", "", stage.state, 380-60*i, stage.name+" the "+stage.lane, 0.15)
		child.Parent, child.Lane, child.Key = release.ID, stage.lane, stage.lane+"."+stage.name
		runs = append(runs, child)
	}
	return runs
}

func said(text string) artifacts.Event {
	return artifacts.Event{Assistant: &artifacts.Assistant{Parts: []artifacts.Part{{Text: text}}}}
}

func called(id, name, subject string, result artifacts.ToolResult) []artifacts.Event {
	result.Call, result.Name, result.Subject = id, name, subject
	return []artifacts.Event{{ToolStart: &artifacts.ToolCall{ID: id, Name: name, Subject: subject}}, {ToolEnd: &result}}
}

func sampleLogs() map[string][]artifacts.Event {
	logs := map[string][]artifacts.Event{}
	for _, run := range sampleRuns() {
		events := []artifacts.Event{
			{Launch: &artifacts.Launch{ID: run.ID, Task: run.Task}},
			{State: &artifacts.StateChange{To: artifacts.Running}},
			{Receipt: &artifacts.Receipt{ID: artifacts.TaskID, State: artifacts.ReceiptDelivered, Message: &artifacts.Message{Text: run.Task}}},
		}
		if run.ID == "k3f9" {
			events = append(events,
				artifacts.Event{Delta: &artifacts.Delta{Text: "The lookup is"}},
				artifacts.Event{Assistant: &artifacts.Assistant{Parts: []artifacts.Part{
					{Thinking: true, Text: "A cache only pays if the lookup repeats."}, {Text: "The lookup is called from **two** places."},
				}}})
			events = append(events, called("c1", "read", "internal/price/lookup.go", artifacts.ToolResult{Output: "package price\n\nfunc Lookup() {}"})...)
			events = append(events, called("c2", "bash", "go test ./internal/price", artifacts.ToolResult{Output: "--- FAIL: TestLookup", Failed: true, Note: "exit 1"})...)
			events = append(events, artifacts.Event{Receipt: &artifacts.Receipt{
				ID: "s1", State: artifacts.ReceiptDelivered, Message: &artifacts.Message{Origin: artifacts.FromSteer, Text: "Keep the public API as it is"},
			}})
			events = append(events, called("c3", "edit", "internal/price/lookup.go", artifacts.ToolResult{
				Note: "+1 −1", Diff: "@@ -3 +3 @@\n-func Lookup() {}\n+func Lookup() { cached() }\n",
			})...)
		}
		for _, request := range run.Requests {
			events = append(events, artifacts.Event{Request: &request})
		}
		if !run.State.Live() {
			events = append(events, artifacts.Event{State: &artifacts.StateChange{To: run.State, Output: run.Output, Error: run.Error}})
		}
		for i := range events {
			events[i].Seq, events[i].Time = int64(i+1), run.Created.Add(noon.Sub(run.Created)*time.Duration(i)/time.Duration(len(events)+1))
		}
		logs[run.ID] = events
	}
	return logs
}
