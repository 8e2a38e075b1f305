package runner

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/wait"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// keptEdited is how many names of edited files a Work holds.
	keptEdited = 20
	// measureEvery is the shortest pause between two readings of a worktree.
	measureEvery = 500 * time.Millisecond
	// measureIdle is the pause while a tool call goes on, or a driver reports none.
	measureIdle = 5 * time.Second
	// maxLooked is how many files are looked at for a sign of change, without a worktree.
	maxLooked = 20_000
)

// EditedFile returns the file that a tool call changed, relative to folder if it is in there, or "".
func EditedFile(result artifacts.ToolResult, folder string) string {
	if result.Name != agents.ToolEdit && result.Name != agents.ToolWrite || result.Failed || result.Cut || result.Subject == "" {
		return ""
	}
	if relative, err := filepath.Rel(folder, result.Subject); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return filepath.Clean(result.Subject)
}

// noteWork is told that a tool call has ended. It counts the edits of a run that has no worktree.
func (r *run) noteWork(result artifacts.ToolResult) {
	status := r.Status()
	file := EditedFile(result, status.Launch.Cwd)
	if file == "" || status.Run.Worktree != nil {
		return
	}
	again := len(status.Run.SeenWork().Edited) == keptEdited && r.edits.timesOf(file, r.site.Store, status) > 1
	_ = r.changeWork(func(work *artifacts.Work) { countEdit(work, file, result.Diff, again) }) // A write that fails halts the run.
}

// countEdit adds an edit to the work. again is set if the file was edited before, which the work may not name.
func countEdit(work *artifacts.Work, file, diff string, again bool) {
	work.Added += strings.Count(diff, "\n+")
	work.Removed += strings.Count(diff, "\n-")
	if again || slices.Contains(work.Edited, file) {
		return
	}
	work.Files++
	if len(work.Edited) < keptEdited {
		work.Edited = append(slices.Clip(work.Edited), file)
	}
}

// followWork keeps the counts of a worktree current until ctx ends. It spends at most a tenth of its time on that.
func (r *run) followWork(ctx context.Context) {
	var follower worktree.Follower
	for measured := endedCalls(r.Status()); ; {
		waiting, stop := context.WithTimeout(ctx, measureIdle)
		status, idle := r.log.await(waiting, func(status artifacts.Status) bool { return endedCalls(status) != measured })
		stop()
		if ctx.Err() != nil {
			return
		} else if idle != nil && (len(status.Run.Requests) > 0 || len(status.OpenCalls) == 0 && !config.DriverNamed(status.Launch.Driver).Opaque) {
			continue
		}
		began := time.Now()
		measured = endedCalls(status)
		_, _ = r.measureWith(ctx, &follower) // Files come and go under an agent at work. The last reading reports a fault.
		if !wait.Sleep(ctx, max(measureEvery, 9*time.Since(began))) {
			return
		}
	}
}

// measure reads the worktree of a run at work, and records what has changed.
func (r *run) measure(ctx context.Context) (worktree.Seen, error) {
	return r.measureWith(ctx, &worktree.Follower{}) // A new one stores whatever it finds.
}

func (r *run) measureWith(ctx context.Context, follower *worktree.Follower) (worktree.Seen, error) {
	wt := worktree.At(r.site.Env, r.Status().Run.SeenWork().Place)
	seen, err := follower.Measure(ctx, wt)
	if err != nil {
		return seen, err
	}
	return seen, r.log.update(func(status artifacts.Status) []artifacts.Event {
		work := status.Run.SeenWork()
		isSame := work.Place == wt.Place && work.Files == seen.Files && work.Added == seen.Added && work.Removed == seen.Removed
		if !status.Run.State.Live() || work.Settled || isSame {
			return nil
		}
		return []artifacts.Event{WorkEvent(worktree.Measured(work, wt, seen))}
	})
}

// changedNothing reports whether it is certain that the agent has changed no file.
func (r *run) changedNothing(ctx context.Context) bool {
	status := r.Status()
	switch {
	case status.Run.Worktree != nil:
		seen, err := r.measure(ctx)
		return err == nil && seen.Files == 0 && r.wroteNothingIgnored(ctx)
	case status.Run.SeenWork().Files > 0:
		return false
	case status.Run.ToolCalls == 0 && !config.DriverNamed(status.Launch.Driver).Opaque:
		return true
	}
	// A command may have changed anything. A folder's own time tells of a file that was deleted.
	looked := 0
	return filepath.Walk(status.Launch.Cwd+"/", func(path string, info fs.FileInfo, err error) error {
		looked++
		switch {
		case err != nil:
			return err
		case info.IsDir() && (info.Name() == ".git" || path == r.site.Paths.State):
			return filepath.SkipDir
		case looked > maxLooked || info.ModTime().After(status.Run.Created):
			return fs.ErrExist
		}
		return nil
	}) == nil
}
