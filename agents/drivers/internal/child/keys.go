package child

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
)

// HiddenKeys names the variables that the agent's commands must not see.
func (s *Session) HiddenKeys() []string {
	names := s.Spec.Settings.KeyVars()
	for _, name := range config.DriverNamed(s.Spec.Launch.Driver).OwnKeys {
		if !slices.Contains(s.Spec.Settings.PassEnv, name) {
			names = append(names, name)
		}
	}
	return names
}

// UnsetKeys is a shell command that takes the providers' keys from the commands after it. The CLI itself
// keeps them, since its model, its hooks or its servers may need any.
func (s *Session) UnsetKeys() string {
	return "unset " + strings.Join(s.HiddenKeys(), " ")
}

// MaskRecords masks the providers' keys in the conversations that a CLI has kept in the driver's folder. The CLI has ended.
func MaskRecords(spec agents.Spec) error {
	secrets := plain.Secrets(spec.Settings.Secrets(spec.Env))
	if len(secrets) == 0 {
		return nil
	}
	entries, _ := os.ReadDir(spec.Dir) // A CLI that keeps nothing there has no folder.
	var faults []error
	for _, entry := range entries {
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		if err := maskFile(filepath.Join(spec.Dir, entry.Name()), secrets); err != nil {
			faults = append(faults, fmt.Errorf("mask the keys in %s: %w", entry.Name(), err))
		}
	}
	return errors.Join(faults...)
}

func maskFile(path string, secrets plain.Secrets) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	masked := secrets.Hide(string(data))
	if masked == string(data) {
		return nil
	}
	// A kill must not leave half a conversation.
	draft := path + ".masked"
	if err := writeFile(draft, []byte(masked)); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
