package runtime_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
)

func TestAFullDiskFailsTheRunWithThatReasonAndHarmsNoOther(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	w := newWorld(t, byTask(scripts{"bystander": steps(question("Which?"), says("Done.")), "task": steps(bash("echo kept"), says("Done."))}))
	bystander := w.start("bystander")
	request := w.asks(bystander)

	// Every write to this file fails as one to a full disk does.
	ledgers, _ := filepath.Glob(filepath.Join(w.home, "spend", "*"))
	w.must(os.Remove(ledgers[0]))
	w.must(os.Symlink("/dev/full", ledgers[0]))
	id := w.start("task")
	run := w.rests(id, artifacts.Failed)
	equal(t, "the code", run.Error.Code, artifacts.CodeDisk)
	contains(t, run.Error.Message, "disk is full")

	w.must(os.Remove(ledgers[0]))
	w.reply(request.ID, "this")
	w.rests(bystander, artifacts.Done)
	w.resume(id, runtime.ResumeSpec{})
	w.rests(id, artifacts.Done)
}

func TestAStateFolderThatCannotBeWrittenIsNamed(t *testing.T) {
	w := newWorld(t, steps(says("Done.")))
	// A file in the folder's place stops root too, which a mode would not.
	w.write(filepath.Join(w.home, "queue"), "")
	_, err := w.tryStart("task")
	w.refused(err, "state folder", "MUSTER_HOME")
}
