package runtime_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// BenchmarkDiff reads a worktree with 50,000 new lines in 100 files.
func BenchmarkDiff(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	home, dir := b.TempDir(), b.TempDir()
	env := config.Env{"HOME=" + home, "MUSTER_HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	sh := func(dir, command string) {
		shell := exec.Command("sh", "-c", command)
		shell.Dir, shell.Env = dir, env
		must(shell.Run())
	}
	sh(dir, "git init -q && git -c user.name=Tester -c user.email=tester@example.com commit -q --allow-empty -m first")
	space, err := worktree.Plan(b.Context(), env, dir, filepath.Join(home, "worktrees"), "")
	must(err)
	must(space.Claim(b.Context(), "k3f9"))
	must(space.Fill(b.Context()))
	sh(space.Path(), "seq -f 'this is line %g, about as long as a line of code' 50000 | split -l 500")
	fleet, err := runtime.Open(env)
	must(err)
	owner, err := artifacts.NewStore(fleet.Paths().State).Create(artifacts.Launch{ID: "k3f9", Cwd: dir}, nil)
	must(err)
	defer owner.Release()
	must(owner.Append(runner.WorkEvent(artifacts.Work{State: artifacts.WorkOpen, Place: space.Place})))
	for b.Loop() {
		if diff, err := fleet.Diff(b.Context(), "k3f9"); err != nil || diff.Added != 50_000 {
			b.Fatal(diff.Added, err)
		}
	}
}
