package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// patience is how long a test waits for what should come at once.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	runtime.ServeHelper()
	testscript.Main(m, map[string]func(){"muster": main})
}

// TestStories runs testdata/script, whose README lists the commands that are added here.
func TestStories(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("..", "..", "testdata", "script"),
		RequireExplicitExec: true,
		Setup:               setUpStory,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      positive(2, exits),
			"interrupt":  positive(3, interrupt),
			"until":      positive(2, until),
			"capture":    positive(1, capture),
			"json":       positive(2, checkJSON),
			"example":    positive(4, example),
			"fill":       positive(2, fill),
			"unquoted":   positive(2, unquoted),
			"release":    positive(0, release),
			"recording":  positive(1, recording),
			"repository": positive(0, repository),
			"sent":       sent,
		},
	})
}

func setUpStory(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, "home")
	env.Setenv("HOME", home)
	env.Setenv("MUSTER_HOME", home)
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	if err := startModel(env, home); err != nil {
		return err
	}
	vars := env.Vars
	env.Defer(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		fleet, err := runtime.Open(vars)
		if err == nil {
			_, err = fleet.StopAll(ctx)
		}
		if err != nil {
			env.T().Log("stopping the story's runs:", err)
		}
	})
	return nil
}

// positive makes a command that takes at least so many arguments, and cannot be negated.
func positive(minArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("this command takes no ! and at least %d arguments", minArgs)
		}
		run(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	checkStatus(ts, ts.Exec(args[1], args[2:]...), args[0])
}

func checkStatus(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("got exit status %d, want %s", got, want)
	}
}

func interrupt(ts *testscript.TestScript, args []string) {
	ready := regexp.MustCompile(args[0])
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[1], args[2:]...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "MUSTER_HOME", "TMPDIR", "GORACE"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	// Ctrl+C goes to the whole foreground group, so a runner that had stayed in it would die too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	watcher := &outputWatcher{pattern: ready, matched: sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) // If it has ended, its status tells.
	})}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(ts.Stdout(), watcher), io.MultiWriter(ts.Stderr(), watcher)
	checkStatus(ts, cmd.Run(), "130")
}

// outputWatcher calls matched whenever all that was written to it matches the pattern.
type outputWatcher struct {
	pattern *regexp.Regexp
	matched func()
	mu      sync.Mutex
	seen    []byte
}

func (w *outputWatcher) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen = append(w.seen, p...); w.pattern.Match(w.seen) {
		w.matched()
	}
	return len(p), nil
}

func until(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	matches := func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }
	if !poll.Holds(context.Background(), matches) {
		ts.Fatalf("the output never matched %q", args[0])
	}
}

func capture(ts *testscript.TestScript, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = jsonAt(ts, args[1])
	}
	ts.Setenv(args[0], value)
}

func checkJSON(ts *testscript.TestScript, args []string) {
	for _, check := range args[1:] {
		path, want, _ := strings.Cut(check, "=")
		if got := jsonAt(ts, args[0]+"."+path); got != want {
			ts.Fatalf("%s is %s, want %s", path, got, want)
		}
	}
}

// jsonAt follows a path such as runs.0.state through stdout. A string comes without its quotes, and
// len gives the length of a list.
func jsonAt(ts *testscript.TestScript, path string) string {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[key]
		case []any:
			if key == "len" {
				value, found = len(parent), true
			} else if i, err := strconv.Atoi(key); err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			ts.Fatalf("the JSON has no %s in %s", key, path)
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	encoded, err := json.Marshal(value)
	ts.Check(err)
	return string(encoded)
}

func repository(ts *testscript.TestScript, _ []string) {
	for _, args := range []string{
		"init --quiet --initial-branch=main", "config user.name story", "config user.email story@example.invalid", "add .", "commit --quiet --message=Start",
	} {
		ts.Check(ts.Exec("git", strings.Fields(args)...))
	}
}

func recording(ts *testscript.TestScript, args []string) {
	archive, err := txtar.ParseFile(filepath.Join("..", "..", "testdata", "pisubagents", args[0]+".txtar"))
	ts.Check(err)
	ts.Setenv("PI_SUBAGENTS_TEMP_ROOT", ts.MkAbs("theirs"))
	place := strings.NewReplacer("$ROOT", ts.MkAbs("theirs"), "$HOME", ts.Getenv("HOME"), "$PROJECT", ts.MkAbs(".")).Replace
	for _, file := range archive.Files {
		ts.Check(os.MkdirAll(filepath.Dir(place(file.Name)), 0o700))
		ts.Check(os.WriteFile(place(file.Name), []byte(place(string(file.Data))), 0o600))
	}
}

func fill(ts *testscript.TestScript, args []string) {
	size, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Repeat("x", size)), 0o600))
}

func unquoted(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(fmt.Sprintf(`"%s"`, args[1]))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}
