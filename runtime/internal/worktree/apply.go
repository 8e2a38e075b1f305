package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The change sets in a run's directory.
const (
	applyDir = "apply"
	undoDir  = "undo"
)

// Applier writes a worktree's work to its checkout or to a branch, and takes it back.
type Applier struct{ *Worktree }

// Applier returns the applier of this worktree's work.
func (w *Worktree) Applier() Applier { return Applier{w} }

// Landing says where work goes. The zero Landing is the checkout's working tree.
type Landing struct {
	// Commit also commits the work, alone, on the checkout's HEAD.
	Commit bool
	// Branch commits it on a new branch, and leaves the checkout alone. With Extend, the branch may exist.
	Branch string
	Extend bool
	// Ignored are files of the work that git ignores, and that nothing is in the way of. They go from the
	// folder IgnoredRoot to the working tree, and into no commit.
	Ignored     []string
	IgnoredRoot string
	// Message is the commit's.
	Message string
	// Check, if set, is shown the merged tree before anything is written.
	Check func(ctx context.Context, tree string) error
}

// Landed is work that has arrived.
type Landed struct {
	// Already is set if it was all there before.
	Already bool
	Commit  string
	// Head is the branch that HEAD stood for, if the commit was made there.
	Head string
}

// Apply merges Tree, whole or not at all, and leaves in dir what Undo needs. The caller has the turn.
func (a Applier) Apply(ctx context.Context, dir string, to Landing) (landed Landed, err error) {
	set := &changeSet{Checkout: a.Checkout, Base: a.Base, Work: a.Tree, dir: filepath.Join(dir, applyDir)}
	var merged string
	if to.Branch != "" {
		merged, err = a.planBranch(ctx, set, to)
	} else {
		err = a.planCheckout(ctx, set, to)
	}
	if err != nil {
		return landed, err
	}
	if set.Before == set.After && set.Ref == "" {
		// If the work is there because an apply was killed just after writing it, that can still be undone.
		if last, err := a.lastApply(dir); err == nil && last.branch() == to.Branch {
			return Landed{Already: true, Commit: last.To}, nil
		}
		return Landed{Already: true}, os.RemoveAll(set.dir)
	}
	if to.Check != nil {
		if err := to.Check(ctx, cmp.Or(merged, set.After)); err != nil {
			return landed, err
		}
	}
	if to.Check != nil && to.Branch == "" { // The user may have begun one during the check.
		err = a.CheckNoOperation()
	}
	if set.Ref == "HEAD" && err == nil { // This comes after the check, during which the user may stage things.
		err = a.planIndex(ctx, set)
	}
	for _, tree := range []string{set.Before, set.After} {
		if tree != "" && err == nil {
			_, err = a.Versions().keep(ctx, tree, set.To)
		}
	}
	if err == nil {
		err = a.stage(ctx, set)
	}
	if err == nil {
		err = a.write(ctx, set)
	}
	return Landed{Commit: set.To, Head: set.Head}, err
}

// planCheckout plans an apply to the working tree, with the commit if one is asked for.
func (a Applier) planCheckout(ctx context.Context, set *changeSet, to Landing) error {
	if err := a.CheckNoOperation(); err != nil {
		return err
	}
	base, err := withFiles(ctx, a.Worktree, a.Base, a.Checkout, to.Ignored)
	if err != nil {
		return err
	}
	work, err := withFiles(ctx, a.Worktree, a.Tree, to.IgnoredRoot, to.Ignored)
	if err != nil {
		return err
	}
	if err := a.planFiles(ctx, set, base, work); err != nil {
		return err
	}
	if to.Commit {
		return a.planCommit(ctx, set, to.Message)
	}
	return a.checkDeletionsShow(ctx, set)
}

// lastApply reads the change set in a run's directory. If there is none of this work, the error is fs.ErrNotExist.
func (a Applier) lastApply(dir string) (*changeSet, error) {
	last, err := readChangeSet(filepath.Join(dir, applyDir))
	if err == nil && (last.Base != a.Base || last.Work != a.Tree) {
		err = fs.ErrNotExist
	}
	return last, err
}

// planFiles merges the changes between two trees into the checkout as it stands.
func (a Applier) planFiles(ctx context.Context, set *changeSet, from, to string) error {
	changes, err := a.objects().changes(ctx, from, to)
	if err != nil {
		return err
	}
	// An ignored file at one of the paths takes part, so that it is not written over.
	if set.Before, err = a.CheckoutTree(ctx, pathsOf(changes)); err != nil {
		return err
	}
	set.After, err = a.mergeCleanly(ctx, from, set.Before, to, false)
	return err
}

func (a Applier) planCommit(ctx context.Context, set *changeSet, message string) error {
	head, err := a.checkout().line(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return err
	}
	if _, err = a.commitOn(ctx, set, "HEAD", head, message); err != nil || set.Ref == "" {
		return err
	}
	set.From = head
	return nil
}

// commitOn makes the commit that adds the work, and nothing else, to a parent. It makes none if the parent has it all.
func (a Applier) commitOn(ctx context.Context, set *changeSet, ref, parent, message string) (tree string, err error) {
	g := a.checkoutOrObjects() // The checkout's settings say who the user is.
	if tree, err = a.mergeCleanly(ctx, a.Base, parent, a.Tree, true); err != nil {
		return "", err
	} else if was, err := g.treeOf(ctx, parent); err != nil || was == tree {
		return tree, err
	}
	commit := g.commitAsUser
	if g.run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
		commit = g.commit
	}
	set.Ref = ref
	set.To, err = commit(ctx, tree, message, parent)
	return tree, err
}

// planIndex has the index follow HEAD, with what the user has staged kept.
func (a Applier) planIndex(ctx context.Context, set *changeSet) error {
	gitDir, err := a.checkout().line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	} else if set.Head, err = a.checkout().line(ctx, "branch", "--show-current"); err != nil {
		return err
	}
	if path := filepath.Join(gitDir, "index.lock"); exists(path) {
		return fmt.Errorf("git is in the middle of something (%s exists); finish that first", path)
	}
	scratch, remove, err := a.checkout().indexCopy(ctx)
	if err != nil {
		return err
	}
	defer remove()
	staged, err := scratch.line(ctx, "write-tree")
	if err != nil {
		return err
	}
	next, err := a.mergeCleanly(ctx, set.From, staged, set.To, false)
	if err != nil {
		return err
	}
	changes, err := a.objects().changes(ctx, staged, next)
	for _, changed := range changes {
		set.Index = append(set.Index, changed.indexEntry())
	}
	return err
}

func (a Applier) planBranch(ctx context.Context, set *changeSet, to Landing) (tree string, err error) {
	ref := "refs/heads/" + to.Branch
	if err := a.objects().run(ctx, "check-ref-format", ref); exitedWith(err, 1) || strings.HasPrefix(to.Branch, "-") || to.Branch == "HEAD" {
		return "", fmt.Errorf("%q is no name for a branch; choose another", to.Branch)
	}
	if set.From, err = a.objects().resolve(ctx, ref); err != nil {
		return "", err
	} else if last, err := a.lastApply(filepath.Dir(set.dir)); err == nil && last.Ref == ref && last.To == set.From {
		return "", nil // An apply that was killed has made it.
	} else if set.From != "" && !to.Extend {
		return "", fmt.Errorf("the branch %s exists; name a new one", to.Branch)
	} else if err := a.checkIdle(ctx, ref); err != nil {
		return "", err
	}
	if tree, err = a.commitOn(ctx, set, ref, cmp.Or(set.From, a.Start), to.Message); err == nil && set.Ref == "" && set.From == "" {
		return "", errors.New("the run only takes back changes that were uncommitted, so a branch would hold none of its work; apply it without --branch")
	}
	return tree, err
}

// Undo takes back the apply whose change set is in dir, and keeps what was edited since. It reports
// false if it found nothing of an apply to take back. The caller has the turn.
func (a Applier) Undo(ctx context.Context, dir string) (bool, error) {
	last, err := a.lastApply(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("read the record of the apply: %w", err)
	}
	set := &changeSet{Checkout: a.Checkout, dir: filepath.Join(dir, undoDir)}
	if last.branch() == "" {
		err = a.CheckNoOperation()
	}
	if err == nil && last.Ref != "" {
		err = a.planRefBack(ctx, set, last)
	}
	if err == nil && last.Before != last.After {
		err = a.planFiles(ctx, set, last.After, last.Before)
	}
	if err == nil {
		err = a.stage(ctx, set)
	}
	if err == nil {
		err = set.preferCopies(last)
	}
	if err == nil {
		err = a.write(ctx, set)
	}
	if err == nil {
		err = os.Remove(filepath.Join(last.dir, changeSetFile))
	}
	return set.Before != set.After || set.Ref != "", err
}

func (a Applier) planRefBack(ctx context.Context, set, last *changeSet) error {
	if last.Ref == "HEAD" {
		if head, err := a.checkout().line(ctx, "branch", "--show-current"); err != nil {
			return err
		} else if head != last.Head {
			return fmt.Errorf("its commit was made on another branch; go back there first: git checkout %s", cmp.Or(last.Head, last.To))
		}
	}
	switch now, err := a.refs(last.Ref).resolve(ctx, last.Ref); {
	case err != nil || now == last.From:
		return err
	case now != last.To:
		return fmt.Errorf("%s has moved on since the apply; to take it back: git revert %.12s", last.Ref, last.To)
	}
	pushedTo, err := a.objects().line(ctx, "for-each-ref", "--count=1", "--sort=-refname", "--format=%(refname:lstrip=2)", "--contains", last.To, "refs/remotes")
	if err != nil {
		return err
	} else if pushedTo != "" {
		return fmt.Errorf("its commit has been pushed to %s; to take it back: git revert %.12s", pushedTo, last.To)
	}
	set.Ref, set.From, set.To = last.Ref, last.To, last.From
	if set.Ref == "HEAD" {
		return a.planIndex(ctx, set)
	}
	return a.checkIdle(ctx, set.Ref)
}

// preferCopies restores a file that nobody has edited since the apply from its copy, which has the
// mode and the line endings that git does not keep.
func (set *changeSet) preferCopies(last *changeSet) error {
	was := make(map[string]fileVersions, len(last.Files))
	for _, file := range last.Files {
		was[file.Path] = file
	}
	for i, file := range set.Files {
		if before := was[file.Path]; before.Old != "" && file.New != "" && before.New == file.Old {
			staged := filepath.Join(set.dir, newDir, file.Path)
			if err := errors.Join(os.Remove(staged), copyAll(filepath.Join(last.dir, oldDir, file.Path), staged, false)); err != nil {
				return err
			}
			set.Files[i].New = before.Old
		}
	}
	return nil
}
