package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// maxOwnCommits is how many of an agent's commits are kept apart. More than that become one.
const maxOwnCommits = 200

// Drafter turns a worktree's work into commits on another commit. They hold the changes from Base to
// Tree and nothing else, so none of the user's uncommitted work, even if the agent committed that.
type Drafter struct{ *Worktree }

// Revision is the work as it stood at one time, with the commits that its agent had made.
type Revision struct {
	// Head is where the agent's commits begin, and Tip the last of them.
	Head string `json:"head"`
	Tip  string `json:"tip"`
	Base string `json:"base"`
	Tree string `json:"tree"`
}

// DraftSpec says how work becomes commits.
type DraftSpec struct {
	// Onto is the commit that they follow.
	Onto string
	// Message is for what the agent did not commit itself, or with Squash for all of the work.
	Message string
	Squash  bool
	// Earlier are the revisions from before the worktree was rebased, whose commits come first.
	Earlier []Revision
	// Since, if set, is a revision that Onto holds already. Only what came after it is committed.
	Since *Revision
}

// Draft is commits that no hook has seen, and that are not signed.
type Draft struct {
	Onto string
	// Commits are oldest first. There are none if Onto holds all of the work.
	Commits []string
	// Own counts those that the agent made itself.
	Own int
	// Tree is that of the last commit.
	Tree string
	// Of is the work that they were made from.
	Of Revision
}

// ownCommit is a commit that the agent made.
type ownCommit struct{ tree, name, email, date, message string }

// Draft plans the commits of work that was just measured. If it does not fit, the error is a *ConflictError.
func (d Drafter) Draft(ctx context.Context, spec DraftSpec) (draft Draft, err error) {
	draft.Onto = spec.Onto
	if draft.Of, err = d.Revision(ctx); err != nil {
		return draft, err
	}
	now := draft.Of
	from, held := now.Base, ""
	if spec.Since != nil && spec.Since.Base == now.Base {
		from, held = spec.Since.Tree, spec.Since.Tip
	}
	if draft.Tree, err = d.Applier().mergeCleanly(ctx, from, spec.Onto, now.Tree, true); err != nil {
		return draft, err
	}
	ontoTree, err := d.objects().treeOf(ctx, spec.Onto)
	if err != nil || ontoTree == draft.Tree {
		return draft, err
	}
	s := series{Drafter: d, Draft: &draft, user: d.asUser(ctx), tree: ontoTree}
	if !spec.Squash {
		for _, earlier := range spec.Earlier {
			if err := s.replay(ctx, earlier, earlier.Base, ""); err != nil {
				return draft, err
			}
		}
		if err := s.replay(ctx, now, from, held); err != nil {
			return draft, err
		}
	}
	draft.Own = len(draft.Commits)
	err = s.add(ctx, s.user, draft.Tree, spec.Message)
	return draft, err
}

// Revision returns the work as it was last measured.
func (d Drafter) Revision(ctx context.Context) (Revision, error) {
	tip, err := d.branchTip(ctx)
	if err == nil && d.HasFolder() {
		tip, err = d.inside().resolve(ctx, "HEAD^{commit}")
	}
	return Revision{Head: d.began(), Tip: cmp.Or(tip, d.began()), Base: d.Base, Tree: d.Tree}, err
}

// asUser returns a git that commits in the user's name, or in muster's if git knows of no user.
func (d Drafter) asUser(ctx context.Context) git {
	g := d.checkoutOrObjects()
	if g.run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
		g.settings = append(slices.Clip(g.settings), "-c", "user.name=muster", "-c", "user.email=muster@localhost")
	}
	return g
}

// BuildsOnUncommitted returns those of the files in which the work changes lines that the user had not
// committed at the launch, and that a commit still lacks. An agent that resolved a conflict there would
// make those lines its own.
func (d Drafter) BuildsOnUncommitted(ctx context.Context, commit string, files []string) ([]string, error) {
	if d.began() == d.Base {
		return nil, nil
	}
	_, builtOn, err := d.merge(ctx, d.Base, d.began(), d.Tree)
	if err != nil {
		return nil, err
	}
	withUsers, rewritten, err := d.merge(ctx, d.began(), commit, d.Base)
	if err != nil {
		return nil, err
	}
	lacking, err := d.objects().changes(ctx, commit, withUsers)
	if err != nil {
		return nil, err
	}
	// Lines that the commit has in another version were committed and changed since, if the checkout no longer differs there.
	lacking = slices.DeleteFunc(lacking, func(changed change) bool {
		return slices.Contains(rewritten, changed.path) && d.checkout().run(ctx, "diff", "--quiet", "--no-ext-diff", "HEAD", "--", changed.path) == nil
	})
	users, err := uncommitted(d).list(ctx)
	if err != nil || len(lacking) == 0 {
		return nil, err
	}
	// This goes by what is committed, since a file that was renamed conflicts under another name than the one that is lacking.
	committed := setOf(pathsOf(users))
	for _, changed := range lacking {
		delete(committed, changed.path)
	}
	return slices.DeleteFunc(Common(files, builtOn), func(path string) bool { return committed[path] }), nil
}

// HasUncommitted reports whether a revision goes beyond the last commit that its agent made.
func (d Drafter) HasUncommitted(ctx context.Context, revision Revision) (bool, error) {
	committed, err := d.objects().treeOf(ctx, revision.Tip)
	if err == nil {
		committed, err = d.withUncommitted(ctx, revision, committed)
	}
	return committed != revision.Tree, err
}

// RebaseOnto makes a commit the start of the work. Tree becomes the work merged into that, with markers in
// the files that it returns. Fill then brings the folder in line.
func (d Drafter) RebaseOnto(ctx context.Context, commit string) (conflicts []string, err error) {
	tree, conflicts, err := d.merge(ctx, d.Base, commit, d.Tree)
	if err == nil {
		err = d.Origin().StartAt(ctx, commit)
	}
	if err == nil {
		d.Tree, d.Resolving = tree, len(conflicts) > 0
	}
	return conflicts, err
}

// series is a Draft while its commits are made.
type series struct {
	Drafter
	*Draft
	user git
	// tree is that of the latest commit.
	tree string
}

// add makes a commit of a tree, unless that would change nothing.
func (s *series) add(ctx context.Context, author git, tree, message string) error {
	if tree == s.tree {
		return nil
	}
	parent := s.Onto
	if len(s.Commits) > 0 {
		parent = s.Commits[len(s.Commits)-1]
	}
	commit, err := author.commitAsUser(ctx, tree, strings.TrimSpace(message), parent)
	s.Commits, s.tree = append(s.Commits, commit), tree
	return err
}

// replay adds the agent's commits of a revision, as changes from the tree of from, apart from those that held reaches.
func (s *series) replay(ctx context.Context, revision Revision, from, held string) error {
	commits, err := s.ownCommits(ctx, revision, held)
	if err != nil || len(commits) == 0 {
		return err
	}
	work, err := s.objects().changes(ctx, s.Onto, s.Tree)
	if err != nil {
		return err
	}
	inWork := setOf(pathsOf(work))
	for _, commit := range commits {
		whole, err := s.withUncommitted(ctx, revision, commit.tree)
		if err != nil {
			return err
		}
		tree, conflicts, err := s.merge(ctx, from, s.Onto, whole)
		if err != nil {
			return err
		}
		// A file that conflicts gets its last version at once. So does one that the work as a whole leaves
		// as it was, such as a secret that the agent committed and then deleted: no review has shown it.
		conflicting := setOf(conflicts)
		tree, err = s.take(ctx, tree, s.Tree, func(path string) bool { return conflicting[path] || !inWork[path] })
		if err != nil {
			return err
		}
		author := s.user.with("GIT_AUTHOR_NAME", commit.name).with("GIT_AUTHOR_EMAIL", commit.email).with("GIT_AUTHOR_DATE", commit.date)
		if err := s.add(ctx, author, tree, commit.message); err != nil {
			return err
		}
	}
	return nil
}

// withUncommitted adds the user's uncommitted changes to a tree that the agent committed, which may hold
// some of them. What then differs from Base is the agent's alone.
func (d Drafter) withUncommitted(ctx context.Context, revision Revision, tree string) (string, error) {
	if revision.Head == revision.Base {
		return tree, nil
	}
	whole, conflicts, err := d.merge(ctx, revision.Head, tree, revision.Base)
	if err != nil || len(conflicts) == 0 {
		return whole, err
	}
	rewritten := setOf(conflicts)
	return d.take(ctx, whole, tree, func(path string) bool { return rewritten[path] })
}

// take returns a tree with some of its files as another has them.
func (d Drafter) take(ctx context.Context, tree, other string, wanted func(path string) bool) (string, error) {
	changes, err := d.objects().changes(ctx, tree, other)
	changes = slices.DeleteFunc(changes, func(changed change) bool { return !wanted(changed.path) })
	if err != nil || len(changes) == 0 {
		return tree, err
	}
	return d.objects().amend(ctx, tree, changes)
}

// ownCommits lists the agent's commits, oldest first. What a merge brought counts as part of the commit after it.
func (s *series) ownCommits(ctx context.Context, revision Revision, held string) ([]ownCommit, error) {
	if revision.Tip == revision.Head {
		return nil, nil
	}
	// An agent that has rewritten the commit that it began with has made the user's commits look like its own.
	if err := s.objects().run(ctx, "merge-base", "--is-ancestor", revision.Head, revision.Tip); exitedWith(err, 1) {
		return nil, nil
	}
	out, err := s.objects().output(ctx, "log", "-z", "--reverse", "--first-parent", "--no-merges", "--no-show-signature", "--no-notes",
		"--encoding=UTF-8", "--date=raw", "--format=%T%n%an%n%ae%n%ad%n%B", fmt.Sprintf("--max-count=%d", maxOwnCommits+1),
		revision.Tip, "--not", revision.Head, s.Onto, cmp.Or(held, s.Onto), "--")
	if err != nil {
		return nil, err
	}
	var commits []ownCommit
	for _, entry := range splitFields(out) {
		lines := strings.SplitN(entry, "\n", 5)
		if len(lines) != 5 {
			return nil, fmt.Errorf("git log printed %.200q in place of a commit", entry)
		} else if strings.TrimSpace(lines[4]) != "" { // git commit refuses an empty message.
			commits = append(commits, ownCommit{tree: lines[0], name: lines[1], email: lines[2], date: "@" + lines[3], message: lines[4]})
		}
	}
	if len(commits) > maxOwnCommits {
		return nil, nil
	}
	return commits, nil
}
