package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
)

// Meeting is how a run's work meets its checkout.
type Meeting struct {
	// Files are those that both have changed, and Conflicts those that do not merge.
	Files     []string `json:"files,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	// Held is set if the work has reached the checkout.
	Held bool `json:"held,omitempty"`
	// Renamed has the checkout's new names for files, where the work would follow them.
	Renamed []string `json:"renamed,omitempty"`
}

// CheckoutView is a checkout at one moment, to compare work with. It reads only the files that the work
// changes, unless one is missing and so may have been renamed.
type CheckoutView struct {
	look  *Look
	paths []string
	// part is the tree in which only the paths are up to date, and whole the one in which all is.
	part, whole string
}

// Checkout returns a view of one checkout, for work that changes no other paths than these.
func (l *Look) Checkout(paths []string) *CheckoutView { return &CheckoutView{look: l, paths: paths} }

// Meet compares work that changes these paths with the checkout. For work that is over, it also searches the history.
func (v *CheckoutView) Meet(ctx context.Context, work artifacts.Work, paths []string, isOver bool) (met Meeting, err error) {
	w := v.look.At(work.Place)
	tree, changes, err := v.changesSince(ctx, w, false)
	if err == nil && deletesAny(changes, paths) {
		if tree, changes, err = v.changesSince(ctx, w, true); err == nil {
			met.Renamed, err = renamedTo(ctx, w, tree)
		}
	}
	if err != nil {
		return met, err
	}
	if met.Files = Common(paths, pathsOf(changes)); len(met.Files) > 0 {
		met.Conflicts, met.Held, err = w.TryMerge(ctx, tree)
	}
	wasMerged := work.State == artifacts.WorkMerged
	if err != nil || met.Held || !isOver || len(met.Files) == 0 && !wasMerged {
		return met, err
	}
	arrival, err := w.History().Trace(ctx, tree, wasMerged)
	met.Held = arrival != Missing
	return met, err
}

// changesSince returns the checkout's tree, and how that differs from the base of the work.
func (v *CheckoutView) changesSince(ctx context.Context, w *Worktree, whole bool) (tree string, changes []change, err error) {
	if !whole && v.part == "" {
		v.part = v.readPart(ctx, w)
	}
	if tree = v.part; whole || tree == "" {
		if v.whole == "" {
			if v.whole, err = w.CheckoutTree(ctx, v.paths); err != nil {
				return "", nil, err
			}
		}
		tree, v.part = v.whole, v.whole
	}
	changes, err = w.objects().changes(ctx, w.Base, tree)
	return tree, changes, err
}

// readPart returns "" where only a whole snapshot will do, as after an apply that was killed, in a merge
// that has stopped, or if a folder has taken the place of a file. A real fault then shows in that snapshot.
func (v *CheckoutView) readPart(ctx context.Context, w *Worktree) string {
	unlock, err := w.lock(ctx, writingLock, filelock.Shared)
	if err != nil {
		return ""
	}
	defer unlock()
	if exists(w.Applier().marker()) {
		return ""
	}
	g, remove, err := w.checkout().indexCopy(ctx)
	if err != nil {
		return ""
	}
	defer remove()
	if _, err := g.clearSkipMarks(ctx); err != nil {
		return ""
	}
	update := []string{"update-index", "--add", "--remove", "--replace", "--ignore-skip-worktree-entries", "-z", "--stdin"}
	if err := g.withInput(joinFields(v.paths)).run(ctx, update...); err != nil {
		return ""
	}
	tree, _ := g.line(ctx, "write-tree") // It prints nothing if it fails.
	return tree
}

func deletesAny(changes []change, paths []string) bool {
	deleted := slices.DeleteFunc(slices.Clone(changes), func(changed change) bool { return !changed.deleted })
	return len(Common(paths, pathsOf(deleted))) > 0
}

func renamedTo(ctx context.Context, w *Worktree, tree string) ([]string, error) {
	out, err := w.objects().diff(ctx, w.Base, tree, "--name-only", "-z", "--diff-filter=R")
	return splitFields(out), err
}

// CheckoutSignature changes whenever these files of the work's checkout do, or its HEAD, or for work that
// was merged the branches. It starts no process. It is "" if a further change might not show in it.
func CheckoutSignature(work artifacts.Work, paths []string) string {
	w := At(nil, work.Place)
	if exists(w.Applier().marker()) {
		return ""
	}
	own := gitDirOf(w.Checkout)
	files := []string{
		filepath.Join(own, "HEAD"), filepath.Join(own, "logs", "HEAD"), filepath.Join(own, "index"),
		filepath.Join(w.GitDir, "config"), filepath.Join(w.Checkout, ".gitattributes"),
	}
	if work.State == artifacts.WorkMerged {
		files = append(files, filepath.Join(w.GitDir, "refs", "heads"), filepath.Join(w.GitDir, "packed-refs"), filepath.Join(w.GitDir, "reftable"))
	}
	for _, path := range paths {
		files = append(files, filepath.Join(w.Checkout, path))
	}
	return signatureOf(files)
}

func signatureOf(files []string) string {
	sum := sha256.New()
	for _, file := range files {
		var stat unix.Stat_t
		if err := unix.Lstat(file, &stat); err != nil {
			fmt.Fprintln(sum, file, err)
			continue
		}
		if isFresh(time.Unix(stat.Ctim.Unix())) {
			return ""
		}
		fmt.Fprintln(sum, file, stat.Ino, stat.Mode, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// isFresh reports whether a file that changed at this time could change again, and be given the same time.
// The kernel's clock for files ticks every few milliseconds, and some file systems keep only even seconds.
func isFresh(changed time.Time) bool {
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return time.Since(changed).Abs() < tick
}
