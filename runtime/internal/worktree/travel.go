package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// packPatience bounds the packing of a whole history, and its reading.
const packPatience = time.Hour

// Travel moves a worktree's work between machines, as packs of git objects.
type Travel struct{ *Worktree }

// TravelOf returns the ways for a worktree's work to travel.
func TravelOf(w *Worktree) Travel { return Travel{w} }

// Check refuses a repository of which another machine could not be given a whole copy.
func (t Travel) Check(ctx context.Context) error {
	refuse := func(what, next string) error {
		return fmt.Errorf("%s %s, so it cannot go to another machine; %s, or leave out --on", t.Checkout, what, next)
	}
	if exists(filepath.Join(t.GitDir, "shallow")) {
		return refuse("is a shallow clone", "run git fetch --unshallow")
	}
	if partial, _ := t.objects().line(ctx, "config", "--get-regexp", `^(extensions\.partialclone|remote\..*\.promisor)$`); partial != "" { // With none, git fails.
		return refuse("is a partial clone", "use a full one")
	}
	if t.Private().CheckConfinable() != nil {
		return refuse("encrypts files, and its key stays here", "use a clone that is locked")
	}
	entries, err := t.objects().fields(ctx, "ls-tree", "-r", "-z", "--format=%(objectmode)", t.Tree)
	if err != nil {
		return err
	} else if slices.Contains(entries, gitlink) {
		return refuse("has submodules", "launch from a repository without them")
	}
	large, err := t.checkout().with("GIT_LITERAL_PATHSPECS", "0").fields(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":(attr:filter=lfs)")
	if len(large) > 0 {
		return refuse("keeps files in Git LFS", "launch from a repository without them")
	}
	return err
}

// User returns the name and the address that commits in the checkout get. They may be empty.
func (t Travel) User(ctx context.Context) (name, email string) {
	name, _ = t.checkout().line(ctx, "config", "user.name") // With none, git fails.
	email, _ = t.checkout().line(ctx, "config", "user.email")
	return name, email
}

// IsIgnored reports whether a file of the checkout is there, and is one that git leaves out.
func (t Travel) IsIgnored(ctx context.Context, path string) bool {
	listed, _ := t.checkout().line(ctx, "ls-files", "--others", "--ignored", "--exclude-standard", "--", path) // git fails for one outside the checkout.
	return listed != ""
}

// Checkpoint is a run's work at one moment, as a commit that holds all that the run refers to.
type Checkpoint struct {
	Commit, Tree string
	// Tip is the agent's last commit, or empty.
	Tip string
}

const tipField = "Tip: "

// Checkpoint stores the work as it stands. The same work always gives the same commit. landed may be empty.
func (t Travel) Checkpoint(ctx context.Context, landed string, readFolder bool) (point Checkpoint, err error) {
	now := *t.Worktree
	point.Tip = t.Tip
	// Until the set-up is done, the folder holds files that are no work.
	if readFolder && t.HasFolder() && t.Prepared {
		_, err = now.Measure(ctx)
		if err == nil {
			point.Tip, err = t.inside().resolve(ctx, "HEAD^{commit}")
		}
	} else if point.Tip == "" {
		point.Tip, err = t.branchTip(ctx)
	}
	if err != nil {
		return point, err
	}
	if point.Tip == t.began() {
		point.Tip = ""
	}
	const date = "@1 +0000"
	objects := t.objects().with("GIT_AUTHOR_DATE", date).with("GIT_COMMITTER_DATE", date)
	point.Tree = now.Tree
	point.Commit, err = objects.commit(ctx, now.Tree, "Checkpoint\n\n"+tipField+point.Tip, t.Base, t.Start, t.Head, point.Tip, landed)
	return point, err
}

// Open reads a checkpoint that was unpacked, and keeps it from git gc.
func (t Travel) Open(ctx context.Context, commit string) (point Checkpoint, err error) {
	text, err := t.objects().line(ctx, "show", "--no-patch", "--no-show-signature", "--format=%T%n%P%n%b", "--end-of-options", commit, "--")
	if err != nil {
		return point, err
	}
	lines := append(strings.Split(text, "\n"), "", "")
	point.Commit, point.Tree = commit, lines[0]
	if tip := strings.TrimPrefix(lines[2], tipField); slices.Contains(strings.Fields(lines[1]), tip) {
		point.Tip = tip
	}
	return point, t.objects().run(ctx, "update-ref", t.Versions().checkpointRef(), commit)
}

// Arrive readies the repository for a worktree that was claimed on another machine.
func (t Travel) Arrive(ctx context.Context) error {
	if _, err := t.Versions().keep(ctx, t.Tree, t.Base, t.Tip); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(t.stamp()), 0o777), os.WriteFile(t.stamp(), nil, 0o666))
}

// ShowCommits has the worktree's branch hold the commits that the agent has made on another machine.
func (t Travel) ShowCommits(ctx context.Context, point Checkpoint) error {
	ref := "refs/heads/" + t.Branch()
	if err := t.checkIdle(ctx, ref); err != nil {
		return err
	} else if point.Tip == "" {
		return t.objects().run(ctx, "update-ref", "-d", ref)
	}
	return t.objects().run(ctx, "update-ref", ref, point.Tip)
}

// Repository is a git directory that packs come from and go to.
type Repository struct{ git git }

// RepositoryAt returns the repository with this git directory.
func RepositoryAt(env config.Env, gitDir string) Repository {
	objects := At(env, artifacts.Place{GitDir: gitDir}).objects()
	objects.patience = packPatience
	return Repository{objects}
}

// Has reports whether the repository has a commit, with all that it leads to.
func (r Repository) Has(ctx context.Context, commit string) bool {
	return r.git.run(ctx, "rev-list", "--objects", "--quiet", commit+"^{commit}", "--not", "--all", "--") == nil
}

// Newest returns those of the commits that the repository has, without any that another of them leads to.
func (r Repository) Newest(ctx context.Context, commits []string) ([]string, error) {
	commits = slices.DeleteFunc(slices.Clone(commits), func(commit string) bool {
		found, _ := r.git.resolve(ctx, commit+"^{commit}") // One that cannot be read is as good as missing.
		return found == ""
	})
	if len(commits) < 2 {
		return commits, nil
	}
	newest, err := r.git.line(ctx, append([]string{"merge-base", "--independent"}, commits...)...)
	return strings.Fields(newest), err
}

// Pack appends to a file the objects that a commit leads to and the known commits do not.
func (r Repository) Pack(ctx context.Context, commit string, known []string, to *os.File) error {
	revisions := []byte(commit + "\n")
	for _, other := range known {
		revisions = append(revisions, "^"+other+"\n^"+other+"^{tree}\n"...)
	}
	packer := r.git.withInput(revisions)
	packer.stdout = to
	return packer.run(ctx, "pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// Unpack stores the pack that a file has from where it stands. A history comes from a person's own repository,
// and old ones often have harmless flaws, so only the work of agents is held to git fsck.
func (r Repository) Unpack(ctx context.Context, commit string, from *os.File, isHistory bool) error {
	reader := r.git
	reader.stdin = from
	args := []string{"unpack-objects", "-q", "--strict"}
	if isHistory {
		args = []string{"index-pack", "--stdin", "--fix-thin"}
	}
	if err := reader.run(ctx, args...); err != nil {
		return err
	} else if !r.Has(ctx, commit) {
		return fmt.Errorf("the pack lacks a part of commit %.12s", commit)
	} else if !isHistory {
		return nil
	}
	return r.git.run(ctx, "update-ref", "refs/history/"+commit, commit)
}

// Init makes a bare repository for commits with ids like this one, unless there is one.
func (r Repository) Init(ctx context.Context, commit string) error {
	if exists(filepath.Join(r.git.dir, "HEAD")) {
		return nil
	}
	format := "sha1"
	if len(commit) == 64 {
		format = "sha256"
	}
	if err := os.MkdirAll(r.git.dir, 0o700); err != nil {
		return err
	}
	return r.git.run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format)
}

// CopyTo makes a bare repository that shares this one's files where it can, unless there is one. Its commits get a name and an address.
func (r Repository) CopyTo(ctx context.Context, gitDir, name, email string) error {
	if exists(gitDir) {
		return nil
	}
	draft := gitDir + ".new"
	if err := errors.Join(artifacts.RemoveAll(draft), r.git.run(ctx, "repack", "-d", "-q", "--geometric=2")); err != nil {
		return err
	}
	outside := newGit(r.git.env, filepath.Dir(gitDir))
	outside.patience = packPatience
	err := outside.run(ctx, "clone", "--quiet", "--mirror", "--local", "--template=", "--", r.git.dir, draft)
	if err != nil {
		return err
	}
	err = RepositoryAt(r.git.env, draft).git.steps(ctx,
		[]string{"config", "--remove-section", "remote.origin"},
		[]string{"config", "--", "user.name", cmp.Or(name, "muster")},
		[]string{"config", "--", "user.email", cmp.Or(email, "muster@localhost")})
	if err != nil {
		return err
	}
	return os.Rename(draft, gitDir)
}

// startFromOwn is for work that was applied or discarded on the machine with the checkout. The agent goes on from
// what it had made, or from what it had begun with.
func (o Origin) startFromOwn(ctx context.Context, state artifacts.WorkState) (err error) {
	o.Filled, o.Resolving, o.Tip = false, false, ""
	if state == artifacts.WorkDiscarded {
		o.Tree, err = o.objects().treeOf(ctx, o.Base)
		return err
	}
	o.Base, err = o.objects().commit(ctx, o.Tree, "Work that was applied", o.Base)
	return err
}
