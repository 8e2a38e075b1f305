package runtime

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/workflow"
)

// maxProjectFiles bounds how many files of one folder a trust report lists.
const maxProjectFiles = 1000

// TrustReport is what a project brings with it, whether or not it is trusted yet.
type TrustReport struct {
	Root    string        `json:"root"`
	Trusted bool          `json:"trusted"`
	Files   []ProjectFile `json:"files"`
	// Commands are what those files would have muster run or call, with no agent asking for it.
	Commands []ProjectCommand `json:"commands"`
	// Warnings tell of what in them would be skipped.
	Warnings []string `json:"warnings"`
}

// ProjectFile is a file that loads once its project is trusted.
type ProjectFile struct {
	// Kind is "settings", "agent", "workflow", "team" or "skill".
	Kind string `json:"kind"`
	// Path is relative to the project's root.
	Path string `json:"path"`
}

// ProjectCommand is a command or a URL, with the setting or the agent that names it.
type ProjectCommand struct {
	From    string `json:"from"`
	Command string `json:"command"`
}

// projectTrust grants and withdraws the trust in projects.
type projectTrust struct {
	site runner.Site
}

func (p projectTrust) PreviewTrust(dir string) (TrustReport, error) {
	dir, err := p.site.AbsFolder(dir)
	if err != nil {
		return TrustReport{}, err
	}
	paths := p.site.Paths
	without, with, err := config.LoadBothWays(paths, dir)
	if err != nil {
		return TrustReport{}, err
	}
	root := with.Project.Root
	known := agents.Discover(paths, with, dir)
	report := TrustReport{
		Root: root, Trusted: config.IsTrusted(paths, root), Files: projectFiles(paths, root), Commands: settingsCommands(without, with),
		Warnings: append(append([]string{}, with.Warnings...), known.Warnings()...),
	}
	own := agents.Discover(paths, without, dir)
	for _, agent := range known.All() {
		if agent.Source == agents.SourceProject {
			report.Files = append(report.Files, ProjectFile{"agent", strings.TrimPrefix(agent.Path, root+"/")})
		}
		// An override can give one of the user's own agents a command.
		if before, _ := own.Find(agent.Name); len(agent.Command) > 0 && !slices.Equal(agent.Command, before.Command) {
			report.Commands = append(report.Commands, ProjectCommand{"agent " + agent.Name, strings.Join(agent.Command, " ")})
		}
	}
	return report, nil
}

func projectFiles(paths config.Paths, root string) []ProjectFile {
	files := []ProjectFile{}
	for _, place := range []ProjectFile{
		{"settings", ".muster/config.yaml"},
		{"settings", ".mcp.json"},
		{"workflow", ".muster/workflows/*"},
		{"workflow", ".crew/workflows/*"},
		{"team", ".muster/teams/*"},
		{"team", ".crew/teams/*"},
		{"skill", ".muster/skills/*/SKILL.md"},
		{"skill", ".claude/skills/*/SKILL.md"},
		{"skill", ".pi/skills/*/SKILL.md"},
		{"skill", ".agents/skills/*/SKILL.md"},
	} {
		if top, _, _ := strings.Cut(place.Path, "/"); config.SameFile(filepath.Join(root, top), paths.Config) {
			continue // They are the user's own.
		}
		found, _ := fs.Glob(os.DirFS(root), place.Path) // The patterns are well formed.
		for _, path := range found[:min(len(found), maxProjectFiles)] {
			files = append(files, ProjectFile{place.Kind, path})
		}
	}
	chains, _ := workflow.ChainFiles(filepath.Join(root, ".pi")) // Listing the workflows gives the warnings.
	for _, path := range chains {
		files = append(files, ProjectFile{"workflow", strings.TrimPrefix(path, root+"/")})
	}
	return files
}

func settingsCommands(without, with *config.Settings) []ProjectCommand {
	commands := []ProjectCommand{}
	add := func(from, before, after string) {
		if after != "" && after != before {
			commands = append(commands, ProjectCommand{from, after})
		}
	}
	add("notify.command", without.Notify.Command, with.Notify.Command)
	add("worktree.setup", without.Worktree.Setup, with.Worktree.Setup)
	add("worktree.preview", without.Worktree.Preview, with.Worktree.Preview)
	add("worktree.teardown", without.Worktree.Teardown, with.Worktree.Teardown)
	for _, gate := range with.Land.Gates[len(without.Land.Gates):] {
		add("land.gates", "", gate)
	}
	for _, name := range slices.Sorted(maps.Keys(with.MCPServers)) {
		add("mcp_servers."+name, serverCommand(without.MCPServers[name]), serverCommand(with.MCPServers[name]))
	}
	return commands
}

func serverCommand(server config.MCPServer) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		words = append(words, fmt.Sprintf("%s=%s", name, server.Env[name]))
	}
	words = slices.Concat(words, []string{server.URL + server.Command}, server.Args)
	for _, name := range slices.Sorted(maps.Keys(server.Headers)) {
		words = append(words, fmt.Sprintf("[%s: %s]", name, server.Headers[name]))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func (p projectTrust) Trust(dir string) (TrustReport, error) {
	report, err := p.PreviewTrust(dir)
	if err == nil {
		if _, err = config.Trust(p.site.Paths, report.Root); err != nil {
			return report, artifacts.WriteError("trust "+report.Root, err)
		}
		report.Trusted = true
	}
	return report, err
}

func (p projectTrust) Distrust(dir string) (string, error) {
	dir, err := p.site.AbsFolder(dir)
	if err != nil {
		return "", err
	}
	return config.Distrust(p.site.Paths, dir)
}
