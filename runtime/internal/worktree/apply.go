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

// The journals in a run's directory.
const (
	applyDir = "apply"
	undoDir  = "undo"
)

// Landing says where work goes. The zero Landing is the checkout's working tree.
type Landing struct {
	// Commit also commits the work, alone, on the checkout's HEAD.
	Commit bool
	// Branch commits it on a new branch, and leaves the checkout alone. With Extend, the branch may exist.
	Branch string
	Extend bool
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
}

// Apply merges Tree, whole or not at all, and leaves in dir what Undo needs. The caller has the turn.
func (s *Space) Apply(ctx context.Context, dir string, to Landing) (landed Landed, err error) {
	j := &journal{Checkout: s.Checkout, Base: s.Base, Work: s.Tree, dir: filepath.Join(dir, applyDir)}
	var merged string
	if to.Branch != "" {
		merged, err = s.planBranch(ctx, j, to)
	} else if err = s.planFiles(ctx, j, s.Base, s.Tree); err == nil && to.Commit {
		err = s.planCommit(ctx, j, to.Message)
	}
	if err != nil {
		return landed, err
	}
	if j.Before == j.After && j.Ref == "" {
		// If the work is there because an apply was killed just after writing it, that can still be undone.
		if last, err := s.lastApply(dir); err == nil && last.branch() == to.Branch {
			return Landed{Already: true, Commit: last.To}, nil
		}
		return Landed{Already: true}, os.RemoveAll(j.dir)
	}
	if to.Check != nil {
		if err := to.Check(ctx, cmp.Or(merged, j.After)); err != nil {
			return landed, err
		}
	}
	if j.Ref == "HEAD" { // This comes after the check, during which the user may stage things.
		err = s.planIndex(ctx, j)
	}
	for _, tree := range []string{j.Before, j.After} {
		if tree != "" && err == nil {
			_, err = s.keep(ctx, tree, j.To)
		}
	}
	if err == nil {
		err = s.stage(ctx, j)
	}
	if err == nil {
		err = s.write(ctx, j)
	}
	return Landed{Commit: j.To}, err
}

// lastApply reads the journal in a run's directory. If there is none of this work, the error is fs.ErrNotExist.
func (s *Space) lastApply(dir string) (*journal, error) {
	last, err := readJournal(filepath.Join(dir, applyDir))
	if err == nil && (last.Base != s.Base || last.Work != s.Tree) {
		err = fs.ErrNotExist
	}
	return last, err
}

// planFiles merges the changes between two trees into the checkout as it stands.
func (s *Space) planFiles(ctx context.Context, j *journal, from, to string) error {
	changes, err := s.objects().changes(ctx, from, to)
	if err != nil {
		return err
	}
	// An ignored file at one of the paths takes part, so that it is not written over.
	if j.Before, err = s.CheckoutTree(ctx, pathsOf(changes)); err != nil {
		return err
	}
	j.After, err = s.mergeCleanly(ctx, from, j.Before, to, false)
	return err
}

func (s *Space) planCommit(ctx context.Context, j *journal, message string) error {
	head, err := s.checkout().line(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return err
	}
	if _, err = s.commitOn(ctx, j, "HEAD", head, message); err != nil || j.Ref == "" {
		return err
	}
	j.From = head
	return nil
}

// commitOn makes the commit that adds the work, and nothing else, to a parent. It makes none if the parent has it all.
func (s *Space) commitOn(ctx context.Context, j *journal, ref, parent, message string) (tree string, err error) {
	g := s.objects()
	if s.HasCheckout() { // Its settings say who the user is.
		g = s.checkout()
	}
	if tree, err = s.mergeCleanly(ctx, s.Base, parent, s.Tree, true); err != nil {
		return "", err
	} else if was, err := g.treeOf(ctx, parent); err != nil || was == tree {
		return tree, err
	}
	commit := g.commitAsUser
	if g.run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
		commit = g.commit
	}
	j.Ref = ref
	j.To, err = commit(ctx, tree, message, parent)
	return tree, err
}

// planIndex has the index follow HEAD, with what the user has staged kept.
func (s *Space) planIndex(ctx context.Context, j *journal) error {
	gitDir, err := s.checkout().line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	} else if j.Head, err = s.checkout().line(ctx, "branch", "--show-current"); err != nil {
		return err
	}
	for _, sign := range []string{"index.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if path := filepath.Join(gitDir, sign); exists(path) {
			return fmt.Errorf("git is in the middle of something (%s exists); finish that first", path)
		}
	}
	scratch, remove, err := s.checkout().indexCopy(ctx)
	if err != nil {
		return err
	}
	defer remove()
	staged, err := scratch.line(ctx, "write-tree")
	if err != nil {
		return err
	}
	next, err := s.mergeCleanly(ctx, j.From, staged, j.To, false)
	if err != nil {
		return err
	}
	changes, err := s.objects().changes(ctx, staged, next)
	for _, changed := range changes {
		j.Index = append(j.Index, changed.mode+" "+changed.id+"\t"+changed.path)
	}
	return err
}

func (s *Space) planBranch(ctx context.Context, j *journal, to Landing) (tree string, err error) {
	ref := "refs/heads/" + to.Branch
	if err := s.objects().run(ctx, "check-ref-format", ref); exitedWith(err, 1) || strings.HasPrefix(to.Branch, "-") || to.Branch == "HEAD" {
		return "", fmt.Errorf("%q is no name for a branch; choose another", to.Branch)
	}
	if j.From, err = s.objects().resolve(ctx, ref); err != nil {
		return "", err
	} else if last, err := s.lastApply(filepath.Dir(j.dir)); err == nil && last.Ref == ref && last.To == j.From {
		return "", nil // An apply that was killed has made it.
	} else if j.From != "" && !to.Extend {
		return "", fmt.Errorf("the branch %s exists; name a new one", to.Branch)
	} else if err := s.checkIdle(ctx, ref); err != nil {
		return "", err
	}
	if tree, err = s.commitOn(ctx, j, ref, cmp.Or(j.From, s.Start), to.Message); err == nil && j.Ref == "" && j.From == "" {
		return "", errors.New("the run only takes back changes that were uncommitted, so a branch would hold none of its work; apply it without --branch")
	}
	return tree, err
}

// Undo takes back the apply whose journal is in dir, and keeps what was edited since. It reports
// false if it found nothing of an apply to take back. The caller has the turn.
func (s *Space) Undo(ctx context.Context, dir string) (bool, error) {
	last, err := s.lastApply(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("read the record of the apply: %w", err)
	}
	j := &journal{Checkout: s.Checkout, dir: filepath.Join(dir, undoDir)}
	if last.Ref != "" {
		err = s.planRefBack(ctx, j, last)
	}
	if err == nil && last.Before != last.After {
		err = s.planFiles(ctx, j, last.After, last.Before)
	}
	if err == nil {
		err = s.stage(ctx, j)
	}
	if err == nil {
		err = j.preferCopies(last)
	}
	if err == nil {
		err = s.write(ctx, j)
	}
	if err == nil {
		err = os.Remove(filepath.Join(last.dir, journalFile))
	}
	return j.Before != j.After || j.Ref != "", err
}

func (s *Space) planRefBack(ctx context.Context, j, last *journal) error {
	if last.Ref == "HEAD" {
		if head, err := s.checkout().line(ctx, "branch", "--show-current"); err != nil {
			return err
		} else if head != last.Head {
			return fmt.Errorf("its commit was made on another branch; go back there first: git checkout %s", cmp.Or(last.Head, last.To))
		}
	}
	switch now, err := s.refs(last.Ref).resolve(ctx, last.Ref); {
	case err != nil || now == last.From:
		return err
	case now != last.To:
		return fmt.Errorf("%s has moved on since the apply; to take it back: git revert %.12s", last.Ref, last.To)
	}
	if j.Ref, j.From, j.To = last.Ref, last.To, last.From; j.Ref == "HEAD" {
		return s.planIndex(ctx, j)
	}
	return s.checkIdle(ctx, j.Ref)
}

// preferCopies restores a file that nobody has edited since the apply from its copy, which has the
// mode and the line endings that git does not keep.
func (j *journal) preferCopies(last *journal) error {
	was := make(map[string]swap, len(last.Files))
	for _, file := range last.Files {
		was[file.Path] = file
	}
	for i, file := range j.Files {
		if before := was[file.Path]; before.Old != "" && file.New != "" && before.New == file.Old {
			staged := filepath.Join(j.dir, newDir, file.Path)
			if err := errors.Join(os.Remove(staged), copyAll(filepath.Join(last.dir, oldDir, file.Path), staged, false)); err != nil {
				return err
			}
			j.Files[i].New = before.Old
		}
	}
	return nil
}
