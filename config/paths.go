package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	settingsFile = "config.yaml"
	projectDir   = ".muster"
)

// Paths are the user's folders.
type Paths struct {
	// Config holds config.yaml, agents/, teams/ and workflows/.
	Config string
	// State holds the runs.
	State string
	// Home is the user's home. It may be empty if MUSTER_HOME is set.
	Home string
	// Claude, Pi and Opencode are the folders of those tools' own settings, or empty if unknown.
	Claude, Pi, Opencode string
	// Codex, Copilot and Gemini are the same for those CLIs.
	Codex, Copilot, Gemini string
}

// FindPaths reads the folders from MUSTER_HOME, the XDG variables and HOME. It creates nothing.
func FindPaths(env Env) (Paths, error) {
	// As the XDG specification asks, a relative path counts as none.
	folder := func(variable, parent, name string) string {
		if dir := env.Get(variable); filepath.IsAbs(dir) {
			return filepath.Clean(dir)
		}
		return below(parent, name)
	}
	home := folder("HOME", "", "")
	configHome := folder("XDG_CONFIG_HOME", home, ".config")
	paths := Paths{
		Config:   below(configHome, "muster"),
		State:    below(folder("XDG_STATE_HOME", home, ".local/state"), "muster"),
		Home:     home,
		Claude:   folder("CLAUDE_CONFIG_DIR", home, ".claude"),
		Pi:       folder("PI_CODING_AGENT_DIR", home, ".pi/agent"),
		Opencode: below(configHome, "opencode"),
		Codex:    folder("CODEX_HOME", home, ".codex"),
		Copilot:  folder("COPILOT_HOME", home, ".copilot"),
		Gemini:   below(folder("GEMINI_CLI_HOME", home, ""), ".gemini"),
	}
	if dir := env.Get("MUSTER_HOME"); dir != "" {
		dir, err := filepath.Abs(paths.Expand(dir))
		if err != nil {
			return Paths{}, fmt.Errorf("find MUSTER_HOME: %w", err)
		}
		paths.Config, paths.State = dir, dir
	}
	if paths.Config == "" || paths.State == "" {
		return Paths{}, errors.New("cannot tell where to keep settings and runs: set HOME or MUSTER_HOME to an absolute path")
	}
	return paths, nil
}

func below(parent, name string) string {
	if parent == "" {
		return ""
	}
	return filepath.Join(parent, name)
}

// File is the path of the user's config.yaml.
func (p Paths) File() string { return filepath.Join(p.Config, settingsFile) }

// Expand puts the user's home in place of a leading ~.
func (p Paths) Expand(path string) string {
	if p.Home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(p.Home, path[1:])
	}
	return path
}

// ProjectRoot returns the nearest folder, from dir upwards, that holds .git or .muster, or else dir.
func ProjectRoot(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	for root := dir; ; root = filepath.Dir(root) {
		if exists(filepath.Join(root, ".git")) || exists(filepath.Join(root, projectDir)) {
			return root
		}
		if root == filepath.Dir(root) {
			return dir
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// SameFile reports whether both paths exist and lead to one file or folder.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
