package runtime_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

func TestATrustReportNamesEveryCommandOfTheSettings(t *testing.T) {
	const settings = `notify: {command: tell}
worktree: {setup: prepare, preview: serve, teardown: clean}
land: {gates: [check]}
`
	project := t.TempDir()
	if err := os.Mkdir(filepath.Join(project, ".muster"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(project, ".muster", "config.yaml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	fleet, err := runtime.Open(config.Env{"HOME=" + t.TempDir(), "MUSTER_HOME=" + t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}

	report, err := fleet.PreviewTrust(project)
	want := []runtime.ProjectCommand{
		{From: "notify.command", Command: "tell"},
		{From: "worktree.setup", Command: "prepare"},
		{From: "worktree.preview", Command: "serve"},
		{From: "worktree.teardown", Command: "clean"},
		{From: "land.gates", Command: "check"},
	}
	if err != nil || !slices.Equal(report.Commands, want) {
		t.Errorf("got %v, %v; want %v", report.Commands, err, want)
	}
}
