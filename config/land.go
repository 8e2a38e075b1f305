package config

import (
	"fmt"
	"slices"
	"strings"
)

// Land says what work must pass to land.
type Land struct {
	// Gates are shell commands: the user's, and then a trusted project's.
	Gates []string `yaml:"gates"`

	// lost is the first warning about a key that looks meant for Gates.
	lost string `yaml:"-"`
}

// Check says why nothing may land with these settings, or returns nil.
func (l Land) Check() error {
	if l.lost == "" {
		return nil
	}
	return fmt.Errorf("%s. A gate would be lost, so nothing lands until this is mended", strings.TrimSuffix(l.lost, "."))
}

// meansLandGates reports whether an unknown key of a section looks meant for land.gates. meant is the nearest known key.
func meansLandGates(section, key, meant string) bool {
	return section == "land" || section == "" && (meant == "land" || slices.Contains([]string{"gate", "gates", "land.gates", "landing"}, key))
}
