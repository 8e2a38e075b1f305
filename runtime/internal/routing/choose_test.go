package routing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

const providers = `providers:
  a:
    base_url: http://127.0.0.1:1
    models: {launch: {}, role: {}, agent: {}, tree: {}, sub: {}, parent: {}, usual: {}, twin: {}}
  b:
    base_url: http://127.0.0.1:1
    models: {twin: {}, parent: {}, eye: {vision: true}, priced: {price: {input: 1, output: 1}}}
  keyed:
    base_url: http://127.0.0.1:1
    api_key_env: MISSING_KEY
    models: {one: {}}
`

func router(t *testing.T, text string, env ...string) Router {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "config.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Load(config.Paths{Config: home, State: home, Home: home}, home)
	if err != nil {
		t.Fatal(err)
	}
	return New(home, settings, env)
}

// outcome is the pool and the reason, or the error, and then the notes.
func outcome(route Route, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text := route.Driver
	for _, candidate := range route.Pool {
		text += " " + strings.TrimSuffix(candidate.Model+":"+candidate.Thinking, ":")
	}
	return fmt.Sprintf("%s (%s) %s", text, route.Reason, strings.Join(route.Notes, "; "))
}

func TestTheModelRule(t *testing.T) {
	parent := &artifacts.Launch{Driver: "builtin", Model: "b/parent"}
	role, agent := TeamRole{Model: "a/role"}, agents.Definition{Model: "a/agent"}
	for _, test := range []struct {
		name, models string
		ask          Ask
		want         string
	}{
		{"launch", "", Ask{Model: "a/launch", Role: role, Agent: agent, TreeModel: "a/tree"}, "builtin a/launch (the launch)"},
		{"role", "", Ask{Role: role, Agent: agent, TreeModel: "a/tree"}, "builtin a/role (the team's role)"},
		{"override", "", Ask{Agent: agents.Definition{Model: "a/agent", ModelOverridden: true}}, "builtin a/agent (agents.overrides)"},
		{"file", "", Ask{Agent: agent, TreeModel: "a/tree"}, "builtin a/agent (the agent's file)"},
		{"workflow", "subagent: a/sub", Ask{TreeModel: "a/tree", Parent: parent}, "builtin a/tree b/parent (the workflow's --model)"},
		{"tier", "subagent: a/sub", Ask{Parent: parent}, "builtin a/sub b/parent (models.subagent)"},
		{"no tier at the top", "subagent: a/sub", Ask{}, "builtin a/usual (models.default)"},
		{"parent", "subagent: default", Ask{Parent: parent}, "builtin b/parent (its parent)"},
		{"inherit and false", "", Ask{Model: "inherit", Role: TeamRole{Model: "false"}}, "builtin a/usual (models.default)"},
		{"forked context", "", Ask{Agent: agent, Source: parent, Parent: parent}, "builtin b/parent (the run whose"},
		{"bare id", "", Ask{Model: "twin"}, "builtin a/twin ("},
		{"bare id of a child", "", Ask{Model: "twin", Parent: parent}, "builtin b/twin b/parent ("},
		{"usual thinking", "thinking: low, fallbacks: ['b/twin:max']", Ask{}, "builtin a/usual:low b/twin:max ("},
		{"agent's thinking", "thinking: low", Ask{Agent: agents.Definition{Thinking: "high"}}, "builtin a/usual:high ("},
		{"launch's thinking", "", Ask{Model: "a/launch:off", Agent: agents.Definition{Thinking: "high"}}, "builtin a/launch:off ("},
		{
			"pool", "fallbacks: [b/twin, a/usual, a/role]",
			Ask{Model: "a/usual", Agent: agents.Definition{FallbackModels: []string{"a/role"}}, Parent: parent},
			"builtin a/usual a/role b/twin b/parent (",
		},
		{"fallback with no key", "fallbacks: [keyed/one]", Ask{}, "builtin a/usual (models.default) the fallback keyed/one is left out"},
		{"tail", "auto_fallback: {max: 2}", Ask{Model: "b/twin"}, "builtin b/twin b/eye b/parent ("},
		{"tail in order", "auto_fallback: {max: 1, order: catalogue}", Ask{Model: "b/twin"}, "builtin b/twin a/agent ("},
		{"vision", "vision: b/eye", Ask{Sees: true}, "builtin b/eye (models.vision) picked"},
		{"first that sees", "fallbacks: [b/twin, b/eye]", Ask{Sees: true}, "builtin b/eye (the first of the pool that can see)"},
		{"none sees", "fallbacks: [b/twin]", Ask{Sees: true}, "error: no model can take the image: a/usual cannot see images; b/twin cannot"},
		{"priced", "fallbacks: [b/twin]", Ask{Model: "b/priced", Priced: true}, "builtin b/priced (the launch) the fallback b/twin is left out"},
		{"typo", "", Ask{Agent: agents.Definition{Model: "a/agnet"}}, `error: unknown model "a/agnet"; did you mean "a/agent"`},
		{"outside allow", "allow: ['a/*']", Ask{Model: "b/twin"}, "error: model b/twin is outside models.allow"},
		{"a CLI's own default", "", Ask{Driver: "pi", Parent: parent}, "pi  (the CLI's own default)"},
		{"a CLI's settings", "", Ask{Driver: "claude"}, "claude opus haiku (drivers.claude.default)"},
		{"a flag for a model", "", Ask{Driver: "codex", Model: "--yolo"}, `error: the model "--yolo" looks like a flag`},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := router(t, providers+"drivers: {claude: {default: opus, fallbacks: [haiku]}}\nmodels: {default: a/usual, "+test.models+"}\n")
			if got := outcome(r.Choose(test.ask)); !strings.HasPrefix(got, test.want) {
				t.Errorf("got %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestWithNoSettingsAnInstalledCLIBeatsAKey(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "codex"), []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{bin: "picked the driver codex", t.TempDir(): "OPENAI_API_KEY is set"} {
		if got := outcome(router(t, "", "PATH="+path, "OPENAI_API_KEY=key").Choose(Ask{})); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestACPIsPickedOnlyWhereThereIsNoOtherDriver(t *testing.T) {
	for _, test := range []struct{ installed, key, want string }{
		{"gemini", "OPENAI_API_KEY=key", "builtin openai/"},
		{"gemini pi", "", "picked the driver pi"},
		{"copilot opencode", "", "picked the driver opencode"},
		{"goose cursor-agent", "", "set ANTHROPIC_API_KEY"},
	} {
		bin := t.TempDir()
		for program := range strings.FieldsSeq(test.installed) {
			if err := os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\n"), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		if got := outcome(router(t, "", "PATH="+bin, test.key).Choose(Ask{})); !strings.Contains(got, test.want) {
			t.Errorf("with %s, got %s, want %s", test.installed, got, test.want)
		}
	}
}

func TestSetbacksOrderEveryPool(t *testing.T) {
	r := router(t, providers+"models: {auto_fallback: {max: 1}}")
	pool := []artifacts.Candidate{{Model: "a/launch"}, {Model: "b/twin"}}
	expectFirst := func(when string, err error, want string) {
		t.Helper()
		if ordered, _ := r.Order("builtin", pool); err != nil || len(ordered) != 2 || ordered[0].Model != want {
			t.Fatalf("%s the pool is %v (%v), want %s first", when, ordered, err, want)
		}
	}
	fail := func(reset time.Duration) error {
		return r.Failed("builtin", "a/launch", &agents.ProviderError{Failure: agents.RateLimited, RetryAfter: reset})
	}
	expectFirst("after a failure", fail(0), "b/twin")
	if left := time.Until(r.Setbacks()[0].Until).Round(time.Hour); left != 24*time.Hour {
		t.Errorf("the setback lasts for %v", left)
	}
	expectFirst("after a success", r.Answered("builtin", "a/launch", false), "a/launch")
	expectFirst("after its reset", fail(time.Nanosecond), "a/launch")
	expectFirst("before its reset", fail(time.Hour), "b/twin")
	_, err := r.Clear("")
	expectFirst("once it is cleared", err, "a/launch")

	expectFirst("near its limit", r.Answered("builtin", "a/launch", true), "a/launch")
	if got := outcome(r.Choose(Ask{Model: "a/launch"})); !strings.HasPrefix(got, "builtin a/launch b/") {
		t.Errorf("the tail of %s is not from another provider", got)
	}
}
