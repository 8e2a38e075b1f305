// Package config holds the settings, the paths and the catalogue of models.
package config

import (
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
