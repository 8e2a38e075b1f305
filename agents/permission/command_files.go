package permission

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/internal/ruling"
	"github.com/agent-muster/muster/config"
)

// A command file is one that makes git, muster, an agent CLI or a shell run commands. Writing one is as good
// as running them.

// namesCommandFile knows command files by their names, in any case, since a file system may ignore that.
func namesCommandFile(path string) bool {
	names := strings.Split(strings.ToLower(filepath.Clean(path)), "/")
	for i, name := range names {
		next := ""
		if i+1 < len(names) {
			next = names[i+1]
		}
		switch name {
		case ".git", ".gitconfig", ".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml",
			".mcp.json", ".claude.json", "opencode.json", "opencode.jsonc",
			".envrc", ".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshenv", ".zprofile", ".zshrc":
			return true
		case ".muster", ".crew", ".claude", ".codex", ".pi", ".opencode", ".gemini", ".copilot", ".qwen", ".cursor", ".goose":
			// These tools keep worktrees there, whose files are ordinary ones.
			if next != "worktrees" {
				return true
			}
		case ".github":
			// An agent's file can name a command, and the rest are Copilot CLI's hooks and servers.
			if slices.Contains([]string{"agents", "hooks", "extensions", "copilot", "mcp.json", "lsp.json"}, next) {
				return true
			}
		case ".config":
			if slices.Contains([]string{"git", "muster", "opencode", "goose"}, next) {
				return true
			}
		}
	}
	return false
}

// WithCommandFiles returns a policy that also knows the files and folders which find lists as ones that make
// a program run commands. find is called only for a write that would otherwise be let through.
func (p Policy) WithCommandFiles(find func() []string) Policy {
	p.findCommandFiles = find
	return p
}

func (p Policy) isCommandFile(t target) bool {
	top := resolve(p.top)
	for _, path := range t.files {
		// Where muster keeps a worktree says nothing about the files in it.
		if inside, ok := within(top, path); ok {
			path = inside
		} else if inside, ok := within(p.top, path); ok {
			path = inside
		}
		if namesCommandFile(path) {
			return true
		}
	}
	if p.findCommandFiles == nil {
		return false
	}
	cwd := resolve(p.cwd)
	return slices.ContainsFunc(p.findCommandFiles(), func(listed string) bool {
		listed = resolve(listed)
		// The state folder holds the worktrees too.
		_, holdsRun := within(listed, cwd)
		isRunsOwn := holdsRun && (t.isIn(cwd) || t.isIn(top))
		return t.isIn(listed) && !isRunsOwn
	})
}

// asCommand returns what the permissions say about a command that could be any, and that writes a file.
func (p Policy) asCommand(path string) config.Action {
	write := command{words: []string{">", path}}
	action := p.combine("bash", false, func(rules config.Rules) config.Action {
		return judgeCommand(ruling.For(rules, "bash"), write)
	})
	strictest := p.combine("bash", false, func(rules config.Rules) config.Action {
		_, action := ruling.Range(rules, "bash")
		return action
	})
	if p.preset != PresetAll && (p.lacksShell || strictest == config.Ask || strictest == config.Deny) {
		return ruling.Stricter(action, config.Ask)
	}
	return action
}
