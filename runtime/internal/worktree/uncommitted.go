package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// cleanMark is an empty folder in a worktree, which its git ignores. git clean -x takes it together with
	// the user's untracked files, and that tells their loss from a deletion which the agent meant.
	cleanMark = ".muster-keep"
	// maxExcluded is how many untracked files are excluded one by one, since git tries each pattern on each
	// file. Past it, a folder that holds nothing else is excluded whole.
	maxExcluded = 1000
	symlink     = "120000"
)

// uncommitted is the user's uncommitted work in a worktree: the changes from Head to Base. They are in the
// folder and in no commit of the branch, as they are in the checkout.
type uncommitted struct{ *Worktree }

// began is the commit that the worktree's branch began at.
func (w *Worktree) began() string { return cmp.Or(w.Head, w.Base) }

func (u uncommitted) list(ctx context.Context) ([]change, error) {
	if u.began() == u.Base {
		return nil, nil
	}
	return u.objects().changes(ctx, u.began(), u.Base)
}

// unstage takes a worktree whose index holds Tree, and leaves Head in it. The agent's new files are marked
// as to be added, and the user's are untracked and excluded. isNew is set if the folder was just made.
func (u uncommitted) unstage(ctx context.Context, isNew bool) error {
	changes, err := u.objects().changes(ctx, u.Head, u.Tree)
	if err != nil {
		return err
	}
	users, err := u.list(ctx)
	if err != nil {
		return err
	}
	var deleted, outsideCone, submodules, untracked []string
	for _, changed := range changes {
		switch {
		case changed.deleted:
			deleted = append(deleted, changed.path)
		case changed.mode == gitlink:
			if changed.added || !exists(filepath.Join(u.Path(), changed.path, ".git")) {
				submodules = append(submodules, changed.indexEntry())
			}
		case !exists(filepath.Join(u.Path(), changed.path)):
			outsideCone = append(outsideCone, changed.path)
		}
	}
	var edited []change
	for _, changed := range users {
		if changed.added && !changed.gitlink {
			untracked = append(untracked, changed.path)
		} else if !changed.gitlink {
			edited = append(edited, changed)
		}
	}
	// What the folder cannot show, such as a file that a sparse checkout lacks, would read as taken back.
	inside := u.inside()
	err = inside.forPaths(ctx, outsideCone, "checkout-index", "--ignore-skip-worktree-bits")
	if err == nil && (!isNew || len(changes) > 0) { // It looks at every file, and in an old folder also ends a merge.
		err = inside.run(ctx, "reset", "--quiet", "--mixed", "--intent-to-add")
	}
	if err == nil {
		err = inside.unskip(ctx, deleted)
	}
	if err == nil {
		err = inside.setEntries(ctx, submodules)
	}
	if err == nil {
		err = inside.forPaths(ctx, untracked, "update-index", "--force-remove")
	}
	if err != nil || len(untracked)+len(edited) == 0 {
		return err
	}
	return u.protect(ctx, untracked, edited)
}

// protect keeps the user's untracked files from the agent's git add, and has git note which of the user's
// edits it writes over.
func (u uncommitted) protect(ctx context.Context, untracked []string, edited []change) (err error) {
	excluded := untracked
	if len(untracked) > maxExcluded {
		if excluded, err = u.inside().fields(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--directory"); err != nil {
			return err
		}
	}
	if len(untracked) > 0 {
		excluded = append(slices.Clip(excluded), cleanMark)
	}
	settings := ownSettings(u)
	if err := settings.write(ctx, excluded, pathsOf(edited)); err != nil {
		return err
	}
	if len(untracked) > 0 {
		if err := u.hideUnignored(ctx, untracked); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(u.Path(), cleanMark), 0o777); err != nil {
			return err
		}
	}
	unwatched, err := u.unwatched(ctx, edited)
	if err != nil {
		return err
	}
	return os.WriteFile(settings.path(rewrittenFile), joinFields(unwatched), 0o666)
}

// hideUnignored is for files that a ! line in .gitignore names, which outranks any exclusion. git add passes
// over a skipped entry, and a commit leaves out one that is only intended. The price is that git stash
// and git reset --hard refuse to work beside such an entry.
func (u uncommitted) hideUnignored(ctx context.Context, untracked []string) error {
	agents := newGit(u.env, u.Path())
	shown, err := agents.fields(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	users := setOf(untracked)
	shown = slices.DeleteFunc(shown, func(path string) bool { return !users[path] })
	if err != nil || len(shown) == 0 {
		return err
	}
	return agents.withInput(joinFields(shown)).steps(ctx,
		[]string{"add", "--intent-to-add", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"},
		[]string{"update-index", "--skip-worktree", "-z", "--stdin"})
}

// unwatched returns the paths that git writes without the watching filter: links, and files with a filter of their own.
func (u uncommitted) unwatched(ctx context.Context, edited []change) (paths []string, err error) {
	if len(edited) == 0 {
		return nil, nil
	}
	fields, err := newGit(u.env, u.Path()).withInput(joinFields(pathsOf(edited))).fields(ctx, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(fields, 3) {
		if len(answer) == 3 && answer[2] != watchFilter {
			paths = append(paths, answer[0])
		}
	}
	for _, changed := range edited {
		if changed.mode == symlink {
			paths = append(paths, changed.path)
		}
	}
	return paths, err
}

// release undoes protect.
func (u uncommitted) release() error {
	_ = os.Remove(filepath.Join(u.Path(), cleanMark)) // If something was put in it, that is work.
	return os.RemoveAll(ownSettings(u).path(""))
}

// spare puts back into a tree those of the user's changes that git wiped from the folder, as git reset --hard
// does, so that no apply takes them from the checkout. work is the tree's changes from Base.
func (u uncommitted) spare(ctx context.Context, tree string, work []change) (whole string, spared []string, err error) {
	wiped, err := u.wiped(ctx, work)
	if err != nil || len(wiped) == 0 {
		return tree, nil, err
	}
	merged, conflicts, err := u.merge(ctx, u.Head, tree, u.Base)
	if err != nil {
		return "", nil, err
	}
	for _, path := range conflicts { // The agent has changed the same lines.
		delete(wiped, path)
	}
	lacking, err := u.objects().changes(ctx, tree, merged)
	lacking = slices.DeleteFunc(lacking, func(changed change) bool { return !wiped[changed.path] })
	if err != nil || len(lacking) == 0 {
		return tree, nil, err
	}
	whole, err = u.objects().amend(ctx, tree, lacking)
	return whole, pathsOf(lacking), err
}

// wiped returns the paths of the work at which git may have wiped a change of the user's.
func (u uncommitted) wiped(ctx context.Context, work []change) (map[string]bool, error) {
	record, err := os.ReadFile(ownSettings(u).path(rewrittenFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	rewritten, cleaned := setOf(strings.Split(string(record), "\x00")), isGone(filepath.Join(u.Path(), cleanMark))
	wiped, deleted := map[string]bool{}, map[string]bool{}
	for _, changed := range work {
		if rewritten[changed.path] {
			wiped[changed.path] = true
		} else if changed.deleted && cleaned {
			deleted[changed.path] = true
		}
	}
	if len(deleted) == 0 {
		return wiped, nil
	}
	users, err := u.list(ctx)
	for _, changed := range users {
		if changed.added && deleted[changed.path] {
			wiped[changed.path] = true
		}
	}
	return wiped, err
}

// Committed returns the files with uncommitted changes of the user's that the agent has changed in a commit.
func (h History) Committed(ctx context.Context) ([]string, error) {
	users, err := uncommitted(h).list(ctx)
	if err != nil || len(users) == 0 || !h.HasFolder() {
		return nil, err
	}
	head, err := h.inside().resolve(ctx, "HEAD^{commit}")
	if err != nil || head == "" || head == h.Head {
		return nil, err
	}
	committed, err := h.objects().changes(ctx, h.Head, head)
	paths := setOf(pathsOf(committed))
	return slices.DeleteFunc(pathsOf(users), func(path string) bool { return !paths[path] }), err
}
