// Package config holds the settings, the paths and the catalogue of models.
//
// # For muster's own use
//
// [CheckRules], [LoadBothWays], [Match], [NormalPattern], [ParseRules], [SameFile], [Tighten] and [ToolName] are
// helpers for muster's other packages. They stay, but other programs have no need of them.
package config

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Env is an environment, as os.Environ gives it. It is passed around so that nothing depends on the
// process's own, and it is never stored.
type Env []string

// Get returns a variable's value, or "". The last entry of a name wins.
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Without returns a copy that lacks the named variables.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// With returns a copy in which the variable has this value.
func (e Env) With(name, value string) Env {
	return append(e.Without(name), name+"="+value)
}

// LookPath finds a program on this environment's PATH, and returns its absolute path. It passes over
// relative entries, so that a project cannot plant a program. A name with a slash is only checked.
func (e Env) LookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		if _, err := exec.LookPath(name); err != nil {
			return "", err
		}
		return filepath.Abs(name)
	}
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}
