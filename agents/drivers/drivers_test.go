package drivers_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func TestUnknownDriverSuggestsTheNearest(t *testing.T) {
	if _, err := drivers.New("cluade"); err == nil || !strings.Contains(err.Error(), `did you mean "claude"`) {
		t.Errorf("got %v", err)
	}
}

func TestEveryRowOfTheTableHasItsDriver(t *testing.T) {
	for _, row := range config.KnownDrivers() {
		if _, err := drivers.New(row.Name); err != nil {
			t.Error(err)
		}
		installed, hint := drivers.Installed(row.Name, config.Env{"PATH=" + t.TempDir()})
		if installed != (row.Program == "") || !strings.HasPrefix(hint, row.Program) {
			t.Errorf("with nothing on PATH, %s gives %v and %q, but its row names the program %q", row.Name, installed, hint, row.Program)
		}
	}
}

func TestInstalledLooksAtPathAndRunsNothing(t *testing.T) {
	h := newHost(t, drivers.Claude)
	h.install("echo ran >" + h.path("ran"))
	for _, name := range drivers.Names() {
		missing := name != drivers.Claude && config.DriverNamed(name).Program != ""
		if ok, hint := drivers.Installed(name, config.Env{"PATH=" + h.path("bin")}); ok == missing || strings.Contains(hint, "npm install") != (missing && !config.DriverNamed(name).Untested) {
			t.Errorf("%s gave %v, %q", name, ok, hint)
		}
	}
	if h.read("ran") != "" {
		t.Error("the CLI was run")
	}
}

func (h *host) wantCheck(want string) {
	h.t.Helper()
	if err := h.driver().Check(h.ctx, h.spec); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		h.t.Errorf("got %v, want %q", err, want)
	}
}

func TestCheckSaysHowToGetAWorkingCLI(t *testing.T) {
	eachCLI(t, func(h *host) {
		h.spec.Env = config.Env{"PATH=" + h.path("bin")}
		h.wantCheck("is not on PATH; install it with: npm install -g @")
		h.install("echo tool 0.9.999")
		h.wantCheck("0.9.999 is too old")
		h.install("echo needs a newer node >&2; exit 1")
		h.wantCheck("needs a newer node")
		h.install("echo 10.0.0")
		h.wantCheck("")
		h.spec.Launch.Model = "--help"
		h.wantCheck("not the name of a model")
	})
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	rule := func(tool, pattern string, action config.Action) config.Rules {
		return config.Rules{{Tool: tool, Pattern: pattern, Action: action}}
	}
	reads := []string{agents.ToolRead, agents.ToolGrep}
	for _, test := range []struct {
		driver string
		tools  []string
		rules  config.Rules
		preset string
		want   string
	}{
		{driver: drivers.Codex, tools: []string{agents.ToolRead, agents.ToolEdit}, want: "edits without bash"},
		{driver: drivers.Codex, rules: rule("read", ".env", config.Deny), want: `"read": {".env": deny}`},
		{driver: drivers.Codex, rules: rule("*", "*", config.Ask), tools: reads, want: `"*": ask`},
		{driver: drivers.Codex, rules: rule("*", "*", config.Ask), tools: reads, preset: "all"},
		{driver: drivers.Codex, rules: rule("*", "*", config.Ask)},
		{driver: drivers.Codex, rules: rule("bash", "git push*", config.Ask), tools: reads, preset: "ask"},
		{driver: drivers.Command, tools: reads, want: "cannot limit the tools"},
		{driver: drivers.Command, preset: "edits", want: "--permissions edits"},
		{driver: drivers.Command, rules: rule("bash", "git push*", config.Ask), want: `"bash": {"git push*": ask}`},
		{driver: drivers.Command, rules: rule("bash", "git push*", config.Ask), want: "does; launch with --permissions all"},
		{driver: drivers.Command, rules: append(rule("bash", "rm *", config.Deny), rule("bash", "git *", config.Ask)...), want: "remove that rule"},
		{driver: drivers.Command, rules: rule("bash", "git push*", config.Ask), preset: "all"},
		{driver: drivers.Command, rules: rule("bash", "rm *", config.Deny), preset: "all", want: `"rm *": deny`},
		{driver: drivers.Command, rules: rule("bash", "go test*", config.Allow)},
	} {
		h := newHost(t, test.driver)
		h.install("echo 10.0.0")
		h.spec.Launch.Agent.Tools, h.spec.Launch.Agent.Command = test.tools, []string{"cat"}
		h.spec.Settings.Permissions, h.spec.Launch.Permissions = test.rules, test.preset
		h.wantCheck(test.want)
	}
}

func TestCodexRefusesAHardToolBudget(t *testing.T) {
	h := newHost(t, drivers.Codex)
	h.spec.Launch.Agent.ToolBudget.Hard = 2
	h.wantCheck("cannot honour the hard toolBudget")
}

func commandHost(t *testing.T, command ...string) *host {
	h := newHost(t, drivers.Command)
	h.spec.Launch.Agent.Command = command
	return h
}

func TestCommandIsCheckedBeforeItRuns(t *testing.T) {
	commandHost(t).wantCheck("has no command")
	commandHost(t, "no-such-program").wantCheck("cannot run no-such-program")
	h := commandHost(t, "./tool")
	h.write("shop/tool", "#!/bin/sh\n")
	h.wantCheck("")
	h.spec.Launch.Images = []string{"shot.png"}
	h.wantCheck("takes no images")
	h.spec.Launch.Model = "big"
	h.wantCheck("cannot choose a model")
	h.spec.Launch.Agent.ToolBudget.Hard = 2
	h.wantCheck("cannot honour toolBudget")
}

func TestCommandAnswersWithItsOutput(t *testing.T) {
	long := strings.Repeat("你好 ", 100_000)
	for _, test := range []struct {
		name, prompt, task string
		command            []string
		want               string
	}{
		{"the task is its input", "", "$(touch x) --help", []string{"cat"}, "$(touch x) --help"},
		{"the prompt comes first", "You tidy.\n", "Now.", []string{"cat"}, "You tidy.\n\nNow."},
		{"no character is cut in half", "", long, []string{"cat"}, long},
		{"it need not read", "", long, []string{"echo", "$HOME; ok"}, "$HOME; ok"},
		{"bytes become text", "", "x", []string{"printf", `\357\273\277a\377b`}, "a\ufffdb"},
		{"silence succeeds", "", "x", []string{"true"}, "true exited with status 0 and printed nothing."},
	} {
		t.Run(test.name, func(t *testing.T) {
			h := commandHost(t, test.command...)
			h.spec.Launch.Agent.Prompt, h.spec.Launch.Task = test.prompt, test.task
			if answer, err := h.once(); answer != test.want || err != nil || len(h.Pending()) > 0 {
				t.Errorf("got %.80q, %v, and %d messages pending", answer, err, len(h.Pending()))
			}
			for _, event := range h.log() {
				if event.Delta != nil && !utf8.ValidString(event.Delta.Text) {
					t.Fatal("a delta is not valid text")
				}
			}
		})
	}
}

func TestCommandFailsByItsExitStatus(t *testing.T) {
	h := commandHost(t, "sh", "-c", "echo half; echo no disk >&2; exit 2")
	_ = h.wantFailure("sh exited with status 2\nno disk")
	h.wantTranscript("delivered task", "said half\n")
}

func TestCommandThatPrintsWithoutEndFailsByName(t *testing.T) {
	t.Parallel()
	_ = commandHost(t, "yes").wantFailure("more than 16 MiB")
}

func TestCommandStreamsAndIsCut(t *testing.T) {
	h := commandHost(t, "sh", "-c", "echo working; exec sleep 600")
	ctx, cut := context.WithCancel(h.ctx)
	defer cut()
	h.onEvent = func(artifacts.Event) { cut() }
	if _, err := h.open().Turn(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRuleAddedWhileARunIsQueuedStopsItsProgram(t *testing.T) {
	h := newHost(t, drivers.Command)
	h.spec.Launch.Agent.Command = []string{"cat"}
	h.wantCheck("")
	h.spec.Settings.Permissions = config.Rules{{Tool: "bash", Pattern: "git push*", Action: config.Deny}}
	_ = h.wantFailure("cannot honour", "git push*")
}
