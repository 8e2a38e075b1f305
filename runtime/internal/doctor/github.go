package doctor

import (
	"cmp"
	"context"
	"errors"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/github"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// examineGitHub checks that gh has a login for the project's remote. It asks no server.
func (d Doctor) examineGitHub(ctx context.Context, e *examination, dir string) {
	env := d.site.Env
	host := cmp.Or(env.Get("GH_HOST"), github.PublicHost)
	// Nobody needs a login for a project that is not on GitHub.
	signedOut := SeverityAbsent
	remotes := worktree.Remotes{Worktree: worktree.At(env, artifacts.Place{Checkout: worktree.CheckoutOf(dir)})}
	if remotes.Checkout != "" {
		from, _, _, _ := remotes.Choose(ctx) // With no remote there are no addresses.
		if repo, found := github.Find(ctx, env, from.Addresses...); found {
			host, signedOut = repo.Host, SeverityWarning
		}
	}
	switch err := github.CheckLogin(ctx, env, host); {
	case errors.Is(err, github.ErrNoProgram):
		e.add(SeverityAbsent, "gh", "is not on PATH, so muster pr pushes and opens no pull request", "install GitHub's CLI")
	case err != nil:
		e.add(signedOut, "gh", "muster pr cannot use it: "+err.Error(), "")
	default:
		e.add(SeverityOK, "gh", "has a login for "+host, "")
	}
}
