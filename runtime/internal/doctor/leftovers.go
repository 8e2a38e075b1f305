package doctor

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grants"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// windDown is how long after its tree has come to rest a helper process may still be leaving.
const windDown = time.Minute

func sortedEntries[V any](entries map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}

func (d Doctor) examineRuns(e *examination, kept []artifacts.Run) {
	live := 0
	for _, run := range kept {
		if run.State.Live() {
			live++
		}
	}
	e.add(SeverityOK, "runs", fmt.Sprintf("%d kept, %d live", len(kept), live), "")
	for _, run := range kept {
		switch {
		case run.State == artifacts.Unreadable:
			e.add(SeverityWarning, run.ID, run.Error.Message, "")
		case run.State == artifacts.Lost && run.Parent == "":
			e.add(SeverityWarning, run.ID, "is lost: its runner died", fmt.Sprintf("muster resume %s, or muster stop %[1]s", run.ID))
		case runs.IsDue(run) && time.Since(run.ResumeAt) > windDown:
			e.add(SeverityWarning, run.ID, "should have resumed by now", "muster schedule run-due")
		}
	}
	for source, err := range sortedEntries(d.runs.Faults()) {
		e.add(SeverityWarning, source, err.Error(), "")
	}
}

func (d Doctor) examineMarks(e *examination) {
	if err := d.site.Marks.Check(); err != nil {
		e.add(SeverityFault, "marks", err.Error(), "make it readable; until then no run shows as seen, archived or renamed")
	} else if err := d.site.Marks.Damage(); err != nil {
		e.add(SeverityWarning, "marks", err.Error(), "delete that line; the others still count")
	}
}

// examineGrants reports each saved "always" of the project that cannot be read.
func (d Doctor) examineGrants(e *examination, dir string) {
	_, err := grants.Of(d.site.Paths.State, config.ProjectRoot(dir)).List()
	if err == nil {
		return
	}
	for damage := range strings.SplitSeq(err.Error(), "\n") {
		e.add(SeverityWarning, "allowed", damage, "")
	}
}

// examineProcesses finds this fleet's runners and keepers that no run accounts for. It names them and
// signals none: only the user can tell that a pid is still the same process.
func (d Doctor) examineProcesses(ctx context.Context, e *examination, kept []artifacts.Run) {
	busy := map[string]bool{}
	for _, run := range kept {
		if !run.AtRest() || time.Since(run.Changed) < windDown || run.State == artifacts.Unreadable {
			for _, id := range append(slices.Clip(run.Ancestors), run.ID) {
				busy[id] = true
			}
		}
	}
	lines, err := commandLines(ctx)
	if err != nil {
		e.add(SeverityWarning, "processes", "cannot be listed: "+err.Error(), "")
		return
	}
	found := false
	for pid, line := range sortedEntries(lines) {
		name, id, ours := d.helperOf(line)
		// A run may have been launched since the runs were listed.
		if status, err := d.site.Store.Load(id); !ours || busy[id] || err == nil && !status.Run.AtRest() {
			continue
		}
		found = true
		e.add(SeverityWarning, "process "+pid, fmt.Sprintf("is the %s of run %s, which is at rest or deleted", name, id), "to end it: kill -KILL "+pid)
	}
	if !found {
		e.add(SeverityOK, "processes", "none left over", "")
	}
}

// helperOf reads the command line of a runner or a keeper, in which the run's id comes before the
// state folder and the config folder. One of the two alone could be another fleet's home.
func (d Doctor) helperOf(line string) (name, id string, ours bool) {
	program, _, _ := strings.Cut(line, " ")
	before, _, named := strings.Cut(line, " "+d.site.Paths.State+" "+d.site.Paths.Config+" ")
	id = before[strings.LastIndexByte(before, ' ')+1:]
	if !named || strings.Contains(id, "/") || program != "muster-runner" && program != "muster-keeper" {
		return "", "", false
	}
	return strings.TrimPrefix(program, "muster-"), id, true
}

// commandLines maps each pid to its arguments, joined by spaces. Linux need not have ps, and macOS has no /proc.
func commandLines(ctx context.Context) (map[string]string, error) {
	lines := map[string]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // The pattern is well formed.
	for _, file := range files {
		if args, err := os.ReadFile(file); err == nil {
			lines[filepath.Base(filepath.Dir(file))] = strings.ReplaceAll(string(args), "\x00", " ")
		}
	}
	if len(files) > 0 {
		return lines, nil
	}
	listing, err := exec.CommandContext(ctx, "/bin/ps", "-axww", "-o", "pid=,args=").Output()
	for line := range strings.Lines(string(listing)) {
		pid, args, _ := strings.Cut(strings.TrimSpace(line), " ")
		lines[pid] = strings.TrimSpace(args)
	}
	return lines, err
}

func (d Doctor) examineWorktrees(e *examination, settings *config.Settings) {
	root := worktree.RootOf(d.site.Paths, settings)
	if err := checkWritable(root); err != nil {
		e.add(SeverityFault, "worktrees", err.Error(), "make it writable, or set worktree.root to a folder that is")
		return
	}
	untidy := d.work.Cleanups().Untidy()
	for _, id := range untidy {
		e.add(SeverityWarning, id, "was killed as it cleaned up, and may have left a worktree, a branch or temporary folders", "any other command clears them, such as muster list")
	}
	folders, err := d.work.Leftovers(root)
	if err != nil {
		e.add(SeverityWarning, "worktrees", err.Error(), "")
	} else if len(folders)+len(untidy) == 0 {
		e.add(SeverityOK, "worktrees", "none left over in "+root, "")
	}
	for _, folder := range folders {
		if strings.HasSuffix(folder, worktree.TrashSuffix) {
			e.add(SeverityWarning, "worktree", folder+" was half deleted, and its work is saved", "delete the rest of it")
			continue
		}
		e.add(SeverityWarning, "worktree", folder+" belongs to no run, and may hold work", "take what you need from it; then, inside it: git worktree remove --force .")
	}
}
