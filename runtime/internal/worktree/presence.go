package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// Presence is how much of the work that was applied is still where it went. The zero Presence is all of
// it. Lines that were rewritten since count as there, since their new text was made from them.
type Presence struct {
	// Lacking are the files whose changes were taken out, and Gone is set if that is all of them.
	Lacking []string
	Gone    bool
	// Committed is set if a commit holds the whole work all the same, and PartCommitted if HEAD has some of it.
	Committed, PartCommitted bool
}

// Presence compares work that was applied with the checkout, or with its branch. dir is the run's directory.
// It starts no process while the files are as the apply left them.
func (h History) Presence(ctx context.Context, work artifacts.Work, dir string) (p Presence, err error) {
	// A pull request is merged on the remote, whether or not the user has pulled that.
	if work.Landed == artifacts.LandedByPullRequest || work.Branch == "" && h.isUntouched(dir) {
		return p, nil
	}
	paths, err := h.Changed(ctx, h.Tree)
	if err != nil {
		return p, err
	}
	there := ""
	if work.Branch != "" {
		there, err = h.objects().resolve(ctx, "refs/heads/"+work.Branch)
	} else if h.HasCheckout() {
		there, err = h.CheckoutTree(ctx, paths)
	}
	if err != nil || there == work.Commit && there != "" {
		return p, err
	}
	if p.Lacking, p.Gone, err = h.lackingIn(ctx, there, paths); err != nil {
		return p, err
	}
	if len(p.Lacking) > 0 {
		if p.Committed, p.PartCommitted, err = h.inCommits(ctx, work, paths); err != nil {
			return p, err
		}
	}
	if work.IgnoredApplied {
		lost := slices.DeleteFunc(slices.Clone(work.Ignored), func(name string) bool { return exists(h.Checkout + "/" + name) })
		p.Gone = (p.Gone || len(paths) == 0) && len(lost) == len(work.Ignored)
		p.Lacking = append(p.Lacking, lost...)
	}
	return p, nil
}

// PresenceSignature changes whenever Presence may. It starts no process, and is "" where it cannot tell.
func (h History) PresenceSignature(work artifacts.Work, dir string) string {
	if work.Branch != "" {
		return signatureOf([]string{
			filepath.Join(h.GitDir, "refs", "heads", work.Branch), filepath.Join(h.GitDir, "refs", "heads"),
			filepath.Join(h.GitDir, "packed-refs"), filepath.Join(h.GitDir, "reftable"),
		})
	}
	last, err := h.Applier().lastApply(dir)
	if err != nil {
		return ""
	}
	var paths []string
	for _, file := range last.Files {
		paths = append(paths, file.Path)
	}
	work.State = artifacts.WorkMerged // For such work the branches count too.
	return CheckoutSignature(work, paths)
}

// isUntouched reports whether the checkout's files are all as the apply in dir wrote them.
func (h History) isUntouched(dir string) bool {
	last, err := h.Applier().lastApply(dir)
	if err != nil || len(last.Files) == 0 {
		return false
	}
	return !slices.ContainsFunc(last.Files, func(file fileVersions) bool {
		now, err := fingerprint(h.Checkout, file.Path)
		return err != nil || now != file.New
	})
}

// lackingIn returns the files of a tree or a commit that the work would still change. Without either, that is all of its paths.
func (h History) lackingIn(ctx context.Context, there string, paths []string) (lacking []string, all bool, err error) {
	if there == "" || len(paths) == 0 {
		return paths, len(paths) > 0, nil
	}
	merged, conflicts, err := h.merge(ctx, h.Base, there, h.Tree)
	if err != nil {
		return nil, false, err
	}
	changes, err := h.objects().changes(ctx, there, merged)
	if err != nil {
		return nil, false, err
	}
	rewritten := setOf(conflicts)
	lacking = slices.DeleteFunc(pathsOf(changes), func(path string) bool { return rewritten[path] })
	if len(lacking) < len(paths) {
		return lacking, false, nil
	}
	// Every file lacks something, but some of the changes to one may be there.
	whole, err := h.objects().count(ctx, h.Base, h.Tree)
	if err != nil {
		return nil, false, err
	}
	wanting, err := h.objects().count(ctx, there, merged)
	return lacking, wanting == whole, err
}

// HeadLacks reports whether the checkout's HEAD lacks any of the work.
func (h History) HeadLacks(ctx context.Context) (bool, error) {
	head, err := h.checkout().resolve(ctx, "HEAD^{commit}")
	if err != nil || head == "" {
		return true, err
	}
	lacking, _, err := h.lackingIn(ctx, head, []string{"."})
	return len(lacking) > 0, err
}

// inCommits reports whether a commit that the user's refs reach holds the whole work, or else HEAD a part.
func (h History) inCommits(ctx context.Context, work artifacts.Work, paths []string) (whole, part bool, err error) {
	if work.Commit != "" {
		// The commit may have been collected as garbage, and then no ref has it.
		refs, _ := h.objects().line(ctx, "for-each-ref", "--format=%(refname)", "--contains", work.Commit, "refs/heads", "refs/tags", "refs/remotes")
		if strings.TrimSpace(refs) != "" {
			return true, true, nil
		}
	}
	if !h.HasCheckout() {
		inRepository := *h.Worktree
		inRepository.Checkout = h.GitDir
		h = inRepository.History()
	}
	if whole, err = h.WasCommitted(ctx, true); whole || err != nil {
		return whole, whole, err
	}
	head, err := h.checkout().resolve(ctx, "HEAD^{commit}")
	if err != nil {
		return false, false, err
	}
	lacking, all, err := h.lackingIn(ctx, head, paths)
	// Work that builds on uncommitted changes conflicts with HEAD, which has none of it for all that.
	return len(lacking) == 0 && work.Branch != "", !all && head != h.Start, err
}
