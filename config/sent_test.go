package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/config"
)

func TestAHostTrustsOnlyTheCodeThatItsSenderTrusts(t *testing.T) {
	for _, isTrusted := range []bool{false, true} {
		home := t.TempDir()
		paths := config.Paths{Home: home, Config: filepath.Join(home, "config"), State: filepath.Join(home, "seat")}
		for name, text := range map[string]string{
			"seat/" + config.SentFile:            fmt.Sprintf(`{"trusted": %v}`, isTrusted),
			"seat/project/.muster/config.yaml":   "",
			"seat/worktrees/run/.git":            "gitdir: ../../repo.git\n",
			"seat/worktrees/run/clone/.git/HEAD": "",
			"other/.muster/config.yaml":          "",
		} {
			path := filepath.Join(home, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for dir, want := range map[string]bool{"seat/project": isTrusted, "seat/worktrees/run": isTrusted, "seat/worktrees/run/clone": false, "other": false} {
			settings, err := config.Load(paths, filepath.Join(home, dir))
			if err != nil {
				t.Fatal(err)
			} else if settings.Project.Trusted != want {
				t.Errorf("with the sender's trust %v, %s is trusted: %v", isTrusted, dir, !want)
			}
		}
	}
}
