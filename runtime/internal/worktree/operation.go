package worktree

import (
	"fmt"
	"path/filepath"
)

// CheckNoOperation fails while git has stopped halfway through something in the checkout. Aborting
// that resets the files, and finishing it commits them, so nothing put there now is safe.
func (a Applier) CheckNoOperation() error {
	if !a.HasCheckout() {
		return nil
	}
	gitDir := gitDirOf(a.Checkout)
	// A rebase stops in a merge or a cherry-pick of its own, so it comes before those.
	for _, operation := range []struct{ sign, name, exit string }{
		{"rebase-apply/applying", "git am", "git am --abort"},
		{"rebase-apply", "a rebase", "git rebase --abort"},
		{"rebase-merge", "a rebase", "git rebase --abort"},
		{"MERGE_HEAD", "a merge", "git merge --abort"},
		{"CHERRY_PICK_HEAD", "a cherry-pick", "git cherry-pick --abort"},
		{"REVERT_HEAD", "a revert", "git revert --abort"},
		{"sequencer/todo", "a cherry-pick or a revert", "git cherry-pick --quit"},
		{"BISECT_LOG", "a bisect", "git bisect reset"},
	} {
		if exists(filepath.Join(gitDir, operation.sign)) {
			return fmt.Errorf("%s is in the middle of %s; first finish that, or end it: %s", a.Checkout, operation.name, operation.exit)
		}
	}
	return nil
}
