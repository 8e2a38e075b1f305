package work

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// maxShownIgnored is the size up to which a diff has the lines of an ignored file, and not only its name.
const maxShownIgnored = 256 << 10

// addIgnored adds to a diff the ignored files that the agent wrote. They are not in its totals.
func (r Reviewer) addIgnored(ctx context.Context, diff *Diff, work artifacts.Work) error {
	if worktree.At(nil, work.Place).IsOrphan() {
		return nil
	}
	look, err := worktree.NewLook(r.manager.site.Env, work.Place.GitDir)
	if err != nil {
		return err
	}
	defer look.Close()
	ignored := worktree.IgnoredOf(look.At(work.Place), work)
	found, err := ignored.Find(ctx)
	if err != nil {
		return err
	}
	shown := slices.DeleteFunc(slices.Clone(found.Names), func(name string) bool {
		info, err := os.Lstat(filepath.Join(ignored.Root(), name))
		return err != nil || info.IsDir() || info.Size() > maxShownIgnored
	})
	patch, err := ignored.Patch(ctx, shown)
	if err != nil {
		return err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(patch))
	described := map[string]FileDiff{}
	for _, file := range files {
		described[file.NewName] = describeFile(file)
	}
	for _, name := range found.Names {
		file, hasLines := described[name]
		if !hasLines {
			file = FileDiff{Path: name, Change: FileAdded, Hunks: []Hunk{}}
		}
		file.Ignored, file.Summary = true, strings.TrimSuffix("ignored by git, "+file.Summary, ", ")
		diff.Files, diff.Version = append(diff.Files, file), diff.Version+" "+name+file.Version
	}
	diff.Text += string(patch)
	return err
}

// ignoredToApply chooses the ignored files that an apply takes. They go unasked if they are all the work.
func (w *lockedWork) ignoredToApply(how applying) ([]string, error) {
	files := w.life.Seen.Ignored.Files
	if how.Branch != "" || !how.Ignored && !how.forWorkflow && w.life.Work().Files > 0 {
		return nil, nil
	}
	inTheWay := worktree.IgnoredOf(w.life.Worktree, w.life.Work()).InTheWay(files)
	if len(inTheWay) > 0 && !how.forWorkflow {
		return nil, fmt.Errorf("run %s wrote the ignored %s, of which your checkout has another version, so nothing was written; move yours away, or discard the run",
			w.id, worktree.Names(inTheWay))
	}
	// Lanes that each ran the same tests may each have left the same database, which must fail none of them.
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		_, found := slices.BinarySearch(inTheWay, name)
		return found
	}), nil
}

// ignoredNote names the ignored files that an apply has left out, or is empty.
func (w *lockedWork) ignoredNote() string {
	work := w.life.Work()
	if len(work.Ignored) == 0 || work.IgnoredApplied {
		return ""
	}
	return fmt.Sprintf("not applied, since git ignores them: %s; to take them too: muster apply --undo %s, then muster apply --ignored %[2]s",
		worktree.Names(work.Ignored), w.id)
}

// lastCopies says what only the run's directory has left of its work, or is empty. What was discarded is not missed.
func (w *lockedWork) lastCopies(presence worktree.Presence) string {
	var names []string
	if work := w.life.Work(); work.State != artifacts.WorkDiscarded && work.State != "" {
		entries, _ := os.ReadDir(w.Dir()) // The run's log was just read from there.
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "kept-") {
				names = append(names, worktree.OnlyIn(filepath.Join(w.Dir(), entry.Name()), w.life.Checkout)...)
			}
		}
	}
	if !presence.Committed {
		names = append(names, presence.Lacking...)
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return fmt.Sprintf("with run %s goes its version of %s, which the checkout does not have", w.id, worktree.Names(slices.Compact(names)))
}
