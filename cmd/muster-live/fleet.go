package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/document"
)

// The limits that hold even on a model with no known price.
const (
	maxTokens = 300_000
	maxTurns  = 12
)

const agentFile = `---
description: Follows short instructions
tools: [bash]
---
Do exactly what you are asked, and nothing else. Be brief.
`

// scratchFleet is the binary with a MUSTER_HOME of its own. Of the user's settings it has only the
// providers, so that no fallback hides a failure and no hook fires.
type scratchFleet struct{ binary, home string }

func newScratchFleet(binary string, maxCost float64) (scratchFleet, error) {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return scratchFleet{}, err
	}
	settings, err := scratchSettings(maxCost)
	if err != nil {
		return scratchFleet{}, err
	}
	home, err := os.MkdirTemp("", "muster-live-")
	if err != nil {
		return scratchFleet{}, err
	}
	return scratchFleet{binary: binary, home: home}, errors.Join(
		os.WriteFile(filepath.Join(home, "config.yaml"), settings, 0o600),
		os.Mkdir(filepath.Join(home, "agents"), 0o700),
		os.WriteFile(filepath.Join(home, "agents", "live.md"), []byte(agentFile), 0o600))
}

func scratchSettings(maxCost float64) ([]byte, error) {
	paths, err := config.FindPaths(os.Environ())
	if err != nil {
		return nil, err
	}
	text, err := document.Read(paths.File())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	own, err := document.Parse(paths.File(), text)
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(struct {
		Providers *yaml.Node         `yaml:"providers,omitempty"`
		Limits    map[string]float64 `yaml:"limits"`
	}{document.Find(own, "providers"), map[string]float64{"max_cost": maxCost, "max_tokens": maxTokens, "max_turns": maxTurns}})
}

// call runs a command of muster and decodes its JSON into result. A command that prints JSON has worked,
// whatever its exit status says of the runs.
func (f scratchFleet) call(ctx context.Context, result any, args ...string) error {
	command := exec.CommandContext(ctx, f.binary, append(args, "--json")...)
	command.Dir, command.Env = f.home, append(os.Environ(), "MUSTER_HOME="+f.home)
	var said bytes.Buffer
	command.Stderr = &said
	printed, err := command.Output()
	if len(printed) == 0 {
		return fmt.Errorf("muster %s: %w: %s", args[0], err, strings.TrimSpace(said.String()))
	}
	return json.Unmarshal(printed, result)
}

// do is call for a command whose output is not needed.
func (f scratchFleet) do(ctx context.Context, args ...string) error {
	return f.call(ctx, new(json.RawMessage), args...)
}
