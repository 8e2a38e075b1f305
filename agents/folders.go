package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-muster/muster/config"
)

// The limits on one folder of agents, with all that is below it.
const (
	maxFolderDepth   = 8
	maxFolderEntries = 20_000
)

// folder is a place where agents are kept.
type folder struct {
	dir    string
	source string
	// native is the CLI that the folder belongs to, if muster can drive it.
	native  string
	dialect dialect
	// named is set if the settings name the folder, so that it ought to exist.
	named bool
}

// folders lists where to look, from the weakest to the strongest.
func folders(paths config.Paths, settings *config.Settings, root string) []folder {
	var list []folder
	dialects := map[string]dialect{"copilot": copilotDialect(), "gemini": geminiDialect(), "codex": codexDialect()}
	add := func(source, native, parent string, names ...string) {
		for _, name := range names {
			dir := filepath.Join(parent, name)
			// In the home folder, the project's folders are the user's own.
			if parent != "" && !slices.ContainsFunc(list, func(f folder) bool { return f.source != source && config.SameFile(f.dir, dir) }) {
				list = append(list, folder{dir: dir, source: source, native: native, dialect: dialects[native], named: name == ""})
			}
		}
	}
	add(SourceUser, "copilot", paths.Copilot, "agents")
	add(SourceUser, "gemini", paths.Gemini, "agents")
	add(SourceUser, "codex", paths.Codex, "agents")
	add(SourceUser, "", paths.Opencode, "agent", "agents")
	add(SourceUser, "pi", paths.Pi, "agents")
	add(SourceUser, "claude", paths.Claude, "agents")
	for _, dir := range settings.Agents.Dirs {
		add(SourceUser, "", dir, "")
	}
	add(SourceUser, "", paths.Config, "agents")

	add(SourceProject, "copilot", root, ".github/agents")
	add(SourceProject, "gemini", root, ".gemini/agents")
	add(SourceProject, "codex", root, ".codex/agents")
	add(SourceProject, "", root, ".opencode/agent", ".opencode/agents", ".crew/agents")
	add(SourceProject, "pi", root, ".pi/agents")
	add(SourceProject, "claude", root, ".claude/agents")
	for _, dir := range settings.Project.AgentDirs {
		add(SourceProject, "", dir, "")
	}
	add(SourceProject, "", root, ".muster/agents")
	return list
}

// skillFolders lists where to look, from the strongest to the weakest.
func skillFolders(paths config.Paths, project config.Project) []string {
	var parents []string
	if project.Trusted || project.Sent {
		for _, name := range []string{".muster", ".claude", ".pi", ".agents"} {
			parents = append(parents, filepath.Join(project.Root, name))
		}
	}
	parents = append(parents, paths.Config, paths.Claude, paths.Pi, paths.Expand("~/.agents"))
	var dirs []string
	for _, parent := range parents {
		if filepath.IsAbs(parent) {
			dirs = append(dirs, filepath.Join(parent, "skills"))
		}
	}
	return dirs
}

// walk gathers the agent files of a folder. It follows links, as dotfile managers make them.
type walk struct {
	dialect  dialect
	files    []string
	warnings []string
	seen     map[string]bool
	entries  int
}

func (f folder) walk() *walk {
	w := &walk{dialect: f.dialect, seen: map[string]bool{}}
	if _, err := os.Stat(f.dir); f.named || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		w.visit(f.dir, 0)
	}
	if w.entries > maxFolderEntries {
		w.warnings = append(w.warnings, fmt.Sprintf("%s holds more than the limit of %d files; the rest are skipped", f.dir, maxFolderEntries))
	}
	return w
}

func (w *walk) visit(dir string, depth int) {
	if depth > maxFolderDepth {
		w.warnings = append(w.warnings, fmt.Sprintf("%s is skipped: it is deeper than the limit of %d folders", dir, maxFolderDepth))
		return
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		if w.seen[target] {
			return
		}
		w.seen[target] = true
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.warnings = append(w.warnings, fmt.Sprintf("a folder of agents is skipped: %v", err))
	}
	for _, entry := range entries {
		if w.entries++; w.entries > maxFolderEntries {
			return
		}
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case name[0] == '.' || name == "node_modules":
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isDir(path):
			if !isFile(filepath.Join(path, skillFile)) {
				w.visit(path, depth+1)
			}
		case w.dialect.isAgentFile(name):
			w.files = append(w.files, path)
		}
	}
}

// isAgentFile passes over the other Markdown that people keep beside their agents.
func isAgentFile(name string) bool {
	lower := strings.ToLower(name)
	return strings.HasSuffix(lower, ".md") && !strings.HasSuffix(lower, ".chain.md") &&
		lower != "readme.md" && name != "AGENTS.md" && name != "CLAUDE.md"
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
