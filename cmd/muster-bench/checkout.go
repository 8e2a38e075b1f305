package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// filesPerFolder shapes the large checkout.
const filesPerFolder = 100

// measureWorktree sets the CPU time of a launch into a worktree, up to the first model request, against that of git alone.
func measureWorktree(ctx context.Context, r benchSetup) ([]reading, error) {
	return inLab(ctx, r, func(l *lab) ([]reading, error) {
		if err := l.makeLargeRepository(); err != nil {
			return nil, err
		}
		plain, err := l.git("worktree", "add", "--quiet", "--detach", filepath.Join(l.home, "plain"))
		if err != nil {
			return nil, err
		}
		_, launcher, err := l.musterWithCPU("run", agent, holdTask, "--worktree")
		if err != nil {
			return nil, err
		} else if _, err := l.arrival(); err != nil {
			return nil, err
		}
		runners, err := l.runners()
		if err != nil {
			return nil, err
		}
		runner, err := treeCPU(os.DirFS("/proc"), runners)
		return ratio(milliseconds("git worktree add", plain), milliseconds("muster", launcher+runner)), err
	})
}

// makeLargeRepository leaves the objects packed and the index fresh, as they are in a clone that was made a while ago.
func (l *lab) makeLargeRepository() error {
	old := time.Now().Add(-time.Hour)
	for i := range l.sizes.files {
		path := filepath.Join(l.project, fmt.Sprint("folder", i/filesPerFolder), fmt.Sprint("file", i, ".txt"))
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, fmt.Appendln(nil, "This is file", i), 0o600), os.Chtimes(path, old, old))
		if err != nil {
			return err
		}
	}
	if err := l.makeRepository(); err != nil {
		return err
	}
	_, err := l.git("repack", "-adq")
	return err
}

// git runs a command in the project, and returns its CPU time.
func (l *lab) git(args ...string) (time.Duration, error) {
	command := exec.CommandContext(l.ctx, "git", args...)
	command.Dir, command.Env = l.project, l.environment(l.home)
	if out, err := command.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("git %s: %w\n%s", args[0], err, out)
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime(), nil
}
