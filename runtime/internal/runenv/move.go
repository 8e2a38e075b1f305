package runenv

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/config"
)

// maxNamed is how many things a note names.
const maxNamed = 5

// Copy is a worktree, and the checkout that it stands for. Neither path has a link in it.
type Copy struct {
	Checkout, Worktree string
	// willHave is set for a worktree that is not made yet, and says whether a file of the checkout will be in it.
	willHave func(name string) bool
}

// Unmoved lists what in an environment still leads into the checkout.
type Unmoved []string

// String names them in a sentence, or is empty.
func (u Unmoved) String() string {
	if len(u) == 0 {
		return ""
	}
	named := strings.Join(u[:min(len(u), maxNamed)], ", ")
	if len(u) > maxNamed {
		named += fmt.Sprintf(" and %d more", len(u)-maxNamed)
	}
	return "the checkout is used in place of the worktree for " + named
}

// Move returns env with its paths into the checkout leading into the worktree. A path stays if only the
// checkout has its file, such as an ignored virtualenv.
func (c Copy) Move(env config.Env) (config.Env, Unmoved) {
	m := &mover{Copy: c}
	moved := make(config.Env, 0, len(env))
	for _, entry := range env {
		if name, value, ok := strings.Cut(entry, "="); ok && !describesLauncher(name) {
			entry = name + "=" + m.moveValue(name, value)
		}
		moved = append(moved, entry)
	}
	moved = m.moveEditables(moved)
	m.noteLinkedPrograms(moved)
	return moved, m.unmoved
}

// CLIFolderVars names the variables that move an agent CLI's settings and login.
func CLIFolderVars() []string {
	return []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME", "QWEN_HOME", "COPILOT_HOME"}
}

// describesLauncher reports whether a variable tells where the user is or keeps their own things, and not what to work on.
func describesLauncher(name string) bool {
	exact := append(CLIFolderVars(), "PWD", "OLDPWD", "_", "HOME", "TMPDIR", "VIRTUAL_ENV_PROMPT", "PS1")
	prefixes := []string{"MUSTER_", "XDG_", "DIRENV_", "GIT_CONFIG_", "VSCODE_"}
	return slices.Contains(exact, name) || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// mover moves one environment.
type mover struct {
	Copy
	unmoved Unmoved
}

func (m *mover) note(what string) {
	if !slices.Contains(m.unmoved, what) {
		m.unmoved = append(m.unmoved, what)
	}
}

// moveValue takes a value as a path, a list of them, or text with paths in it.
func (m *mover) moveValue(variable, value string) string {
	parts := strings.Split(value, ":")
	for i, part := range parts {
		name, inside := m.nameOf(part)
		switch {
		case !inside || strings.HasPrefix(part, "//"):
			parts[i] = m.moveWithin(variable, part)
		case m.canMove(name):
			parts[i] = filepath.Join(m.Worktree, name)
		default:
			m.note(fmt.Sprintf("%s (%s)", variable, name))
			if variable == "PATH" { // The agent may yet install its own.
				parts[i] = filepath.Join(m.Worktree, name) + ":" + part
			}
		}
	}
	return strings.Join(parts, ":")
}

// moveWithin moves the paths in text such as -I/shop/include, or what follows the scheme of file:///shop/data.
func (m *mover) moveWithin(variable, text string) string {
	const separators = " \t\n,;=\"'?"
	var moved strings.Builder
	for {
		before, after, found := strings.Cut(text, m.Checkout)
		moved.WriteString(before)
		if !found {
			return moved.String()
		}
		lead := before[strings.LastIndexAny(before, separators)+1:]
		startsPath := lead == "" || lead == "//" || lead == "///" || lead[0] == '-' && !strings.Contains(lead, "/")
		rest := after
		if end := strings.IndexAny(after, separators); end >= 0 {
			rest = after[:end]
		}
		name, inside := m.nameOf(m.Checkout + rest)
		switch {
		case !startsPath || !inside:
			moved.WriteString(m.Checkout)
		case m.canMove(name):
			moved.WriteString(m.Worktree)
		default:
			m.note(fmt.Sprintf("%s (%s)", variable, name))
			moved.WriteString(m.Checkout)
		}
		text = after
	}
}

// nameOf returns the name that an absolute path has in the checkout, as it is written or with its links followed.
func (c Copy) nameOf(path string) (name string, inside bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	if _, own := below(c.Worktree, path); own {
		return "", false
	}
	if name, inside := below(c.Checkout, path); inside {
		return name, true
	}
	physical, err := filepath.EvalSymlinks(path)
	if _, own := below(c.Worktree, physical); err != nil || own {
		return "", false
	}
	return below(c.Checkout, physical)
}

func below(dir, path string) (string, bool) {
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

// canMove also holds for a file that neither has, which a program may yet make.
func (c Copy) canMove(name string) bool {
	switch {
	case !exists(filepath.Join(c.Checkout, name)):
		return true
	case c.willHave != nil:
		return c.willHave(name)
	}
	return exists(filepath.Join(c.Worktree, name))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// noteLinkedPrograms names the links into the checkout that npm link and its like put on PATH. The system's
// own folders are passed over, since they are large.
func (m *mover) noteLinkedPrograms(env config.Env) {
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		_, isUsers := below(cmp.Or(env.Get("HOME"), "/home"), dir)
		_, inCheckout := m.nameOf(dir)
		if inCheckout || !isUsers && !strings.HasSuffix(dir, "/local/bin") {
			continue
		}
		entries, _ := os.ReadDir(dir) // A folder that cannot be read has no programs.
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				continue
			}
			if _, inside := m.nameOf(filepath.Join(dir, entry.Name())); inside {
				m.note("the program " + entry.Name())
			}
		}
	}
}
