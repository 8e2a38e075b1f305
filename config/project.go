package config

import (
	"path/filepath"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
)

// overlayProject lays a trusted project's settings over the user's. Even so, it cannot choose where
// keys and code are sent or what they cost, and it can only narrow permissions, models, limits and the sandbox.
func (s *Settings) overlayProject(paths Paths, file string) error {
	top, err := readYAML(file)
	if err != nil {
		return err
	}
	if top == nil {
		s.noteMisnamed(filepath.Dir(file))
		return nil
	}
	d := &decoder{file: file, fromProject: true}
	var kept []*yaml.Node
	for key, value := range document.Pairs(top) {
		if key.Value == "providers" || key.Value == "pass_env" {
			d.warn(key, "a project cannot set %s, so it is ignored; move it to %s", key.Value, paths.File())
			continue
		}
		kept = append(kept, key, value)
	}
	top.Content = kept
	// A server is replaced whole, so that the user's env never reaches the project's command.
	for name := range document.Pairs(document.Find(top, "mcp_servers")) {
		if s.MCPServers == nil {
			s.MCPServers = map[string]MCPServer{}
		}
		s.MCPServers[name.Value] = MCPServer{fromProject: true}
	}

	user := *s
	s.Permissions, s.Models.Allow, s.Agents.Dirs, s.Land.Gates = nil, nil, nil, nil
	s.Sandbox.Hosts = nil
	if err := s.overlay(paths, d, top, s.Project.Root); err != nil {
		return err
	}
	s.Project.Permissions, s.Permissions = s.Permissions, user.Permissions
	s.Project.Allow, s.Models.Allow = s.Models.Allow, user.Models.Allow
	s.Project.AgentDirs, s.Agents.Dirs = s.Agents.Dirs, user.Agents.Dirs
	s.Land.Gates = slices.Concat(user.Land.Gates, s.Land.Gates)
	s.Sandbox = user.Sandbox.narrowedBy(s.Sandbox, file, paths.File())

	for _, name := range s.Limits.keepWithin(user.Limits) {
		s.Warnings = append(s.Warnings, document.At(file, document.Find(top, "limits", name).Line,
			"a project cannot loosen limits.%s, so it is ignored; change it in %s", name, paths.File()).Error())
	}
	return nil
}

// keepWithin puts back each limit that is looser than the user's, and returns their names.
func (l *Limits) keepWithin(user Limits) (loosened []string) {
	note := func(name string, wasLooser bool) {
		if wasLooser {
			loosened = append(loosened, name)
		}
	}
	note("concurrency", Tighten(&l.Concurrency, user.Concurrency))
	note("bash_timeout", Tighten(&l.BashTimeout, user.BashTimeout))
	note("daily_cost", Tighten(&l.DailyCost, user.DailyCost))
	note("max_cost", Tighten(&l.MaxCost, user.MaxCost))
	note("max_tokens", Tighten(&l.MaxTokens, user.MaxTokens))
	note("max_turns", Tighten(&l.MaxTurns, user.MaxTurns))
	note("max_tool_calls", Tighten(&l.MaxToolCalls, user.MaxToolCalls))
	note("work_time", Tighten(&l.WorkTime, user.WorkTime))
	note("gate_timeout", Tighten(&l.GateTimeout, user.GateTimeout))
	note("max_depth", l.MaxDepth > user.MaxDepth)
	l.MaxDepth = min(l.MaxDepth, user.MaxDepth)
	return loosened
}

// Tighten lowers a limit to bound if it is looser, and reports whether it was. In both, 0 is no limit.
func Tighten[T int | int64 | float64 | time.Duration](limit *T, bound T) bool {
	if bound == 0 || *limit != 0 && *limit <= bound {
		return false
	}
	*limit = bound
	return true
}
