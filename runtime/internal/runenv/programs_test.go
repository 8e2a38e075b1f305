package runenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// install writes a script, and returns its folder.
func install(t *testing.T, name, script string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	return dir
}

func pathOf(dirs ...string) config.Env { return config.Env{"PATH=" + strings.Join(dirs, ":")} }

func TestRecallFindsTheCLIAndItsInterpreter(t *testing.T) {
	cli := install(t, "pi", "#!/usr/bin/env node\n")
	newNode, oldNode := install(t, "node", "#!/bin/sh\necho new node\n"), install(t, "node", "#!/bin/sh\necho old node\n")
	upgrade := install(t, "pi", "#!/bin/sh\necho upgrade\n")
	// A version manager's link for one shell is gone with that shell.
	link := filepath.Join(t.TempDir(), "shell")
	if err := os.Symlink(newNode, link); err != nil {
		t.Fatal(err)
	}
	run, flow := artifacts.Launch{Driver: "pi"}, artifacts.Launch{Driver: artifacts.DriverWorkflow}
	Remember(pathOf(cli, link), &run)
	Remember(pathOf(cli, link), &flow)
	if err := os.Remove(link); err != nil {
		t.Fatal(err)
	}
	fork := run
	Remember(pathOf(), &fork)

	for _, c := range []struct {
		name   string
		launch artifacts.Launch
		env    config.Env
		want   string
	}{
		{"an empty PATH", run, pathOf(), "new node"},
		{"the system's node", run, pathOf(oldNode), "new node"},
		{"the CLI alone", run, pathOf(cli), "new node"},
		{"both on PATH", run, pathOf(cli, oldNode), "old node"},
		{"an upgrade", run, pathOf(upgrade), "upgrade"},
		{"a workflow", flow, pathOf(), "new node"},
		{"a fork from a bare PATH", fork, pathOf(), "new node"},
	} {
		env := Recall(c.env, c.launch)
		path, err := env.LookPath("pi")
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		command := exec.CommandContext(t.Context(), path)
		command.Env = env
		if got, err := command.Output(); err != nil || strings.TrimSpace(string(got)) != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestExplainLossNamesWhereTheCLIWas(t *testing.T) {
	cli := install(t, "claude", "a binary")
	launch := artifacts.Launch{Driver: "claude"}
	Remember(pathOf(cli), &launch)
	if err := os.RemoveAll(cli); err != nil {
		t.Fatal(err)
	}
	missing := errors.New("claude is not on PATH")
	err := ExplainLoss(Recall(pathOf(), launch), launch, missing)
	if !errors.Is(err, missing) || !strings.Contains(err.Error(), filepath.Join(cli, "claude")+", which is gone") {
		t.Errorf("got %v", err)
	}
}
