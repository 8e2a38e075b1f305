package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/bwrap"
)

// The files in the folder beside a sandboxed worktree. Only the git folder is writable from a sandbox.
const (
	privateGitFolder = "git"
	// linkFile stands in for the worktree's .git.
	linkFile = "link"
	// borrowedFile lists the folders of objects that the submodules borrow.
	borrowedFile = "borrowed"
	// syncedFile has the commit that the worktree was on when it and the git folder last agreed.
	syncedFile = "synced"
	// stashedFile is there while the git folder has a stash.
	stashedFile = "stashed"
)

// Private is the git folder that a sandboxed agent has for its own. It can commit, branch and change settings
// there, and only the commits of its branch ever reach the repository.
type Private struct{ *Worktree }

// Private returns the git folder of this worktree's sandbox.
func (w *Worktree) Private() Private { return Private{w} }

func privateGitOf(top string) string { return filepath.Join(top+confinedSuffix, privateGitFolder) }

func (p Private) path(name string) string { return filepath.Join(p.Path()+confinedSuffix, name) }

// Home is a folder for a sandbox's HOME that goes with the worktree.
func (p Private) Home() string { return p.path("home") }

// SystemSettings is a file for GIT_CONFIG_SYSTEM, by which git knows the user's name in a submodule too.
func (p Private) SystemSettings() string { return filepath.Join(privateGitOf(p.Path()), identityFile) }

// Confine notes that a sandboxed agent may write in the worktree from now on. The caller records its Place.
func (p Private) Confine(ctx context.Context) error {
	p.Sandboxed = true
	if err := os.MkdirAll(p.Path()+confinedSuffix, 0o700); err != nil {
		return err
	}
	return p.noteBorrowed(ctx)
}

// CheckConfinable says why the repository cannot have a sandboxed worktree.
func (p Private) CheckConfinable() error {
	for _, name := range keyFolders() {
		if keys := filepath.Join(p.GitDir, name); exists(keys) || exists(filepath.Join(gitDirOf(p.Checkout), name)) {
			return fmt.Errorf("this repository encrypts files, and git would need its key inside the sandbox (%s); use a clone that is locked, or do without the sandbox", keys)
		}
	}
	return nil
}

func (p Private) standIn(ctx context.Context) (standIn, error) {
	// It is the agent's view, with the settings that keep the user's uncommitted files out of its commits.
	g := newGit(p.env, p.Path()).with("GIT_DIR", filepath.Join(p.Path(), ".git")).with("GIT_WORK_TREE", p.Path())
	repo, err := g.describe(ctx)
	return standIn{repository: repo, dir: privateGitOf(p.Path()), outside: g}, err
}

// Open returns the mounts that put the worktree in a sandbox. It makes the git folder, unless there is one
// that still agrees with the worktree.
func (p Private) Open(ctx context.Context, writable bool) ([]bwrap.Mount, error) {
	if !isFileIn(p.Path(), ".git") {
		return nil, fmt.Errorf("the worktree %s is gone, or has lost its .git file", p.Path())
	} else if err := p.Confine(ctx); err != nil {
		return nil, err
	}
	s, err := p.standIn(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(listedIn(p.path(syncedFile)), []string{s.head}) {
		if err := p.make(ctx, s); err != nil {
			return nil, fmt.Errorf("make the sandbox's git folder: %w", err)
		}
	}
	mounts := append(s.mounts(p.Path()),
		bwrap.Mount{Path: p.Path(), Writable: writable}, bwrap.Mount{Path: p.path(linkFile), At: filepath.Join(p.Path(), ".git")})
	if record := ownSettings(p).path(rewrittenFile); exists(record) {
		mounts = append(mounts, bwrap.Mount{Path: record, Writable: true})
	}
	return mounts, nil
}

func (p Private) make(ctx context.Context, s standIn) error {
	if err := p.drop(); err != nil {
		return err
	}
	head, _ := os.ReadFile(filepath.Join(s.own, "HEAD")) // With no branch, the stand-in is on the commit.
	if strings.TrimSpace(string(head)) == "ref: refs/heads/"+p.Branch() || strings.Contains(string(head), ".invalid") {
		s.branch = p.Branch()
	}
	if err := s.make(ctx); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(p.path(linkFile), []byte("gitdir: "+s.dir+"\n"), 0o600),
		os.WriteFile(p.path(syncedFile), []byte(s.head+"\n"), 0o600))
}

// drop removes the git folder, as whatever resets the worktree's own must.
func (p Private) drop() error {
	return errors.Join(os.RemoveAll(p.path(syncedFile)), os.RemoveAll(p.path(stashedFile)), artifacts.RemoveAll(privateGitOf(p.Path())))
}

// carry has the git folder borrow from the repository where that is now.
func (p Private) carry(ctx context.Context) error {
	root, err := os.OpenRoot(privateGitOf(p.Path()))
	if errors.Is(err, os.ErrNotExist) {
		return p.noteBorrowed(ctx)
	} else if err != nil {
		return err
	}
	defer root.Close()
	const alternates = "objects/info/alternates"
	_ = root.Remove(alternates) // The agent may have left a pipe there. If it stays, the write says so.
	return errors.Join(root.WriteFile(alternates, []byte(filepath.Join(p.GitDir, "objects")+"\n"), 0o600), p.noteBorrowed(ctx))
}

// noteBorrowed goes by the checkout, since the worktree's own submodules could name any folder.
func (p Private) noteBorrowed(ctx context.Context) error {
	var folders []string
	for tops := []string{p.Checkout}; len(tops) > 0; tops = tops[1:] {
		below, err := submodule{env: p.env, path: tops[0]}.below(ctx)
		if err != nil {
			return err
		}
		for _, name := range below {
			top := filepath.Join(tops[0], name)
			tops, folders = append(tops, top), append(folders, withAlternates(filepath.Join(gitDirOf(top), "objects"))...)
		}
	}
	if slices.Equal(listedIn(p.path(borrowedFile)), folders) { // Another process may be reading it.
		return nil
	}
	return os.WriteFile(p.path(borrowedFile), []byte(strings.Join(folders, "\n")), 0o600)
}

// Collect brings the commits of the git folder to the worktree's branch. The sandbox's processes have ended.
func (p Private) Collect(ctx context.Context) error {
	s, err := p.standIn(ctx)
	if err != nil || !slices.Equal(listedIn(p.path(syncedFile)), []string{s.head}) {
		return err
	}
	branch := "refs/heads/" + p.Branch()
	out, err := s.run(ctx, []byte("HEAD^{commit}\n"+branch+"^{commit}\nrefs/stash\n"), nil, []string{"cat-file", "--batch-check=%(objectname)"})
	lines := strings.Split(string(out), "\n")
	if err != nil || len(lines) < 3 {
		return fmt.Errorf("the sandbox's git folder cannot be read, so its commits count as uncommitted changes: %w", err)
	}
	idIn := func(line, otherwise string) string {
		if len(line) == len(s.head) && strings.Trim(line, "0123456789abcdef") == "" {
			return line
		}
		return otherwise
	}
	head := idIn(lines[0], s.head)
	tip := idIn(lines[1], head)
	if err := p.noteStash(idIn(lines[2], "") != ""); err != nil || head == s.head && tip == head {
		return err
	}
	if err := s.takePack(ctx, head+"\n"+tip+"\n^"+s.head+"\n", "--revs", "--local"); err != nil {
		return err
	}
	pointHead := []string{"symbolic-ref", "HEAD", branch}
	if head != tip {
		pointHead = []string{"update-ref", "--no-deref", "HEAD", head}
	}
	err = s.outside.steps(ctx,
		[]string{"rev-list", "--objects", "--quiet", "--missing=allow-promisor", head, tip, "--not", s.head},
		[]string{"update-ref", branch, tip}, pointHead)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(p.path(syncedFile), []byte(head+"\n"), 0o600), p.inside().run(ctx, "reset", "--quiet", "--mixed"))
}

func (p Private) noteStash(has bool) error {
	if has {
		return os.WriteFile(p.path(stashedFile), nil, 0o600)
	}
	return os.RemoveAll(p.path(stashedFile))
}
