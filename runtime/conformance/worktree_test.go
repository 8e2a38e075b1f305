package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

// TestWorktrees takes a run through a gate, a park, a resume, a fork and an apply, below a folder whose name needs quoting.
func TestWorktrees(t *testing.T) {
	for _, driver := range []string{drivers.Builtin, drivers.Pi, drivers.Claude, drivers.Codex} {
		t.Run(driver, func(t *testing.T) {
			if driver != drivers.Builtin {
				needCLI(t, driver)
			}
			t.Parallel()
			worksInItsOwnWorktree(newWorld(t, driver))
		})
	}
}

func worksInItsOwnWorktree(w *world) {
	w.commit()
	w.launchAs(runtime.LaunchSpec{Permissions: "all", WorkSpec: runtime.WorkSpec{Worktree: new(true), Gates: []string{"test -e mended"}}})
	source, folder := w.id, w.worktree()
	w.next().notesFolder("first")
	w.next().stall("SOURCE-answer")
	w.park()
	w.resume("")
	w.next().notesFolder("resumed")
	w.next().say("Finished too soon.")
	w.next().has(task, "did not pass").notesFolder("mended")
	w.next().finish()
	if output := must(w.fleet.GateOutput(source))(w); output != "$ test -e mended\n\n[exit 0]\n" {
		w.Errorf("the output of the gates is %q", output)
	}

	fork := must(w.fleet.Fork(w.ctx, source, runtime.ForkSpec{Text: "FORK-text"}))(w)
	w.id = fork.ID
	forkFolder := w.worktree()
	w.next().has(task, "FORK-text").notesFolder("forked")
	w.next().has("You now work in").finish()
	w.resume("FORK-again")
	w.next().notesFolder("fork-resumed")
	w.next().finish()
	if leaked, _ := filepath.Glob(filepath.Join(folder, "fork*")); len(leaked) > 0 || w.read("first") != "" {
		w.Fatalf("the source's worktree has %q, and the checkout %q", leaked, w.read("first"))
	}

	must(w.fleet.Apply(w.ctx, []string{source, fork.ID}, runtime.ApplySpec{}))(w)
	w.id = source
	w.resume("SOURCE-again")
	w.next().notesFolder("afresh")
	w.next().finish()
	must(w.fleet.Apply(w.ctx, []string{source}, runtime.ApplySpec{}))(w)
	for name, want := range map[string]string{
		"first": folder, "resumed": folder, "mended": folder, "afresh": folder, "forked": forkFolder, "fork-resumed": forkFolder,
	} {
		if got := w.read(name); got != want+"\n" {
			w.Errorf("the file %s was written in %q, want once in %q", name, got, want)
		}
	}
}

func commandWorksInItsWorktree(w *world) {
	w.agent("script", "driver: command\ncommand: [sh, -c, 'pwd | tee first']", "")
	w.commit()
	w.launchAs(runtime.LaunchSpec{Agent: "script", WorkSpec: runtime.WorkSpec{Worktree: new(true), Gates: []string{"test -e first"}}})
	w.rest(artifacts.Done)
	folder := w.worktree()
	must(w.fleet.Apply(w.ctx, []string{w.id}, runtime.ApplySpec{}))(w)
	if got := w.read("first"); got != folder+"\n" {
		w.Errorf("the command ran in %q, want %q", got, folder)
	}
}

func commandIsToldOfItsCheckout(w *world) {
	w.agent("script", "driver: command\ncommand: [printenv, MUSTER_CHECKOUT]", "")
	w.commit()
	checkout := must(filepath.EvalSymlinks(w.dir))(w)
	w.launchAs(runtime.LaunchSpec{Agent: "script", Task: "Edit " + checkout + "/a.txt", WorkSpec: runtime.WorkSpec{Worktree: new(true)}})
	if got := w.rest(artifacts.Done).Output; got != checkout {
		w.Errorf("the command was told of %q, want %q", got, checkout)
	}
	if !w.noticed("names a path in the checkout") {
		w.Error("the launch did not warn of the path")
	}
}

// notesFolder has the agent add its shell's folder to a file.
func (c *call) notesFolder(file string) { c.reply(c.w.Bash("pwd >>" + file)) }

// commit makes the run's folder a repository.
func (w *world) commit() {
	w.Helper()
	w.isCommitted = true
	for _, args := range []string{"init", "add .", "-c user.name=Tester -c user.email=tester@example.com commit -m first"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = w.dir, []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH")}
		if out, err := git.CombinedOutput(); err != nil {
			w.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
}
