package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-muster/muster/config"
)

const template = `---
# The agent is named after this file. Only the description is needed.
description: Say in a line what this agent is for.
# Add bash, edit and write to let it change things. With no tools line, it has them all.
tools: [read, grep, find, ls, contact_supervisor]
# aliases: [other-name]
# driver: builtin            # or an agent CLI, such as claude
# model: provider/id
# thinking: medium
# turnBudget: 50
# permission:
#   bash: {"git push*": deny}
---
Write the agent's prompt here: its job, how to go about it, and what its last message must hold.
`

// Create writes a new agent's file in the user's folder, from a template, and returns its path.
func Create(paths config.Paths, name string) (string, error) {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	})
	if odd || name == "" || name[0] == '.' || !validName(name) {
		return "", fmt.Errorf("%q cannot name an agent: use up to %d letters, digits, -, _ and ., and start with a letter", name, maxName)
	}
	if file := name + ".md"; !isAgentFile(file) || nameOfFile(file) != name {
		return "", fmt.Errorf("%q cannot name an agent, since %s would not be read as one; choose another name", name, file)
	}
	return create(paths, name, []byte(template))
}

// File returns the file to edit for an agent, be it broken or disabled. For a bundled agent it makes
// a copy in the user's folder, which then takes its place.
func (s *Set) File(name string) (string, error) {
	agent, err := s.one(name)
	if err != nil {
		return "", err
	}
	if agent.Source != SourceBundled {
		return agent.Path, nil
	}
	text, err := bundled.ReadFile("bundled/" + agent.Name + ".md")
	if err != nil {
		return "", fmt.Errorf("agent %s is renamed by agents.overrides; edit it in %s", agent.Name, s.paths.File())
	}
	return create(s.paths, agent.Name, text)
}

func create(paths config.Paths, name string, text []byte) (string, error) {
	path := filepath.Join(paths.Config, "agents", name+".md")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", fmt.Errorf("make the folder of agents: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s exists already; to change it: muster agents edit %s", path, name)
	}
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return "", fmt.Errorf("write the agent's file: %w", err)
	}
	return path, nil
}

// Check reads one agent's file, without the settings' overrides. It returns the agent and what in the
// file has no effect, or else the first fault, with its line.
func (s *Set) Check(path string) (agent Definition, warnings []string, err error) {
	var language dialect
	if at := slices.IndexFunc(s.agents, func(known *parsedAgent) bool { return known.Path == path }); at >= 0 {
		language = s.agents[at].dialect
	}
	d := read(path, language)
	alone := Set{paths: s.paths, settings: s.settings, skillDirs: s.skillDirs}
	alone.derive(d)
	if d.err != nil {
		return Definition{}, nil, d.err
	}
	warnings = slices.Concat(d.warnings, d.Notes(config.BuiltinDriver))
	if d.Description == "" {
		warnings = append(warnings, path+": no description, so the picker cannot say what this agent is for")
	}
	return d.Definition, warnings, nil
}
