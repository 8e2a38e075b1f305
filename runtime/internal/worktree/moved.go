package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Relocation is the move of a repository, by its git directory.
type Relocation struct {
	env      config.Env
	From, To string
}

// FindRelocation looks for the repository of an orphan: around the folder dir, and where the worktree's link
// leads, in case git worktree repair has mended that. It searches no further, since it could find a backup.
func FindRelocation(ctx context.Context, orphan *Worktree, dir string) (move Relocation, found bool) {
	for _, top := range []string{CheckoutOf(dir), orphan.Path()} {
		if top == "" {
			continue
		}
		there := At(orphan.env, orphan.Place)
		there.GitDir = commonDirOf(top)
		if !exists(there.stamp()) {
			continue
		}
		// Another fleet may have given the same name to a run of another repository.
		if base, _ := there.objects().resolve(ctx, there.Base+"^{commit}"); base != "" {
			return Relocation{orphan.env, orphan.GitDir, there.GitDir}, true
		}
	}
	return move, false
}

func commonDirOf(top string) string {
	dir := gitDirOf(top)
	if filepath.Base(filepath.Dir(dir)) == "worktrees" && exists(filepath.Join(dir, "commondir")) {
		dir = filepath.Dir(filepath.Dir(dir))
	}
	return physical(dir)
}

// follow returns where a path is now, if it has moved with the repository.
func (r Relocation) follow(path string) string {
	from, to := r.From, r.To
	for from != "/" && to != "/" && filepath.Base(from) == filepath.Base(to) {
		from, to = filepath.Dir(from), filepath.Dir(to)
		if below, err := filepath.Rel(from, path); err == nil && filepath.IsLocal(below) && exists(filepath.Join(to, below)) {
			return filepath.Join(to, below)
		}
	}
	return path
}

// Carry returns a place as it is after the move, and mends the paths that its worktree holds. It can be
// repeated. ours is false for the place of another repository that once had the same path.
func (r Relocation) Carry(ctx context.Context, place artifacts.Place) (moved artifacts.Place, ours bool, err error) {
	w := At(r.env, place)
	w.GitDir, w.Checkout = r.To, r.follow(place.Checkout)
	if place.GitDir != r.From || !exists(w.stamp()) {
		return place, false, nil
	} else if !isFileIn(w.Path(), ".git") {
		return w.Place, true, nil
	}
	// git worktree repair would also touch the user's own worktrees.
	err = os.WriteFile(filepath.Join(w.Path(), ".git"), []byte("gitdir: "+filepath.Join(r.To, "worktrees", w.recordName())+"\n"), 0o666)
	if settings := (ownSettings{w}); err == nil && exists(settings.path(configFile)) {
		err = settings.writeConfig()
	}
	if err == nil {
		err = r.carrySubmodules(ctx, w.Path())
	}
	if err == nil && ConfinedTop(w.Path()) != "" {
		err = w.Private().carry(ctx)
	}
	return w.Place, true, err
}

// carrySubmodules mends the clones that fillSubmodules made, which borrow the objects of the checkout's.
func (r Relocation) carrySubmodules(ctx context.Context, top string) error {
	if !exists(filepath.Join(top, ".gitmodules")) {
		return nil
	}
	entries, err := newGit(r.env, top).fields(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		facts, name, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(facts, gitlink) {
			continue
		}
		inTop := filepath.Join(name, ".git", "objects", "info", "alternates")
		alternates := filepath.Join(top, inTop)
		if info, err := os.Lstat(alternates); err != nil || !info.Mode().IsRegular() || obstacle(top, inTop) != "" {
			continue // It is empty, or the agent's own.
		}
		borrowed, readErr := os.ReadFile(alternates)
		if readErr != nil {
			continue
		}
		var lines strings.Builder
		for line := range strings.Lines(string(borrowed)) {
			lines.WriteString(r.follow(strings.TrimSuffix(line, "\n")) + "\n")
		}
		err = errors.Join(err, os.WriteFile(alternates, []byte(lines.String()), 0o666), r.carrySubmodules(ctx, filepath.Join(top, name)))
	}
	return err
}
