package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Remotes reads the remotes of a worktree's repository. It moves none of the user's refs.
type Remotes struct{ *Worktree }

// Remote is a place that the repository fetches from and pushes to.
type Remote struct {
	Name string
	// Addresses has the one that git uses, and then the one in its settings, which insteadOf may have rewritten.
	Addresses []string
	// source is what to fetch from. It is the name, unless the remote is for a push that goes to another address.
	source string
}

// UnreachableError says that a remote could not be read.
type UnreachableError struct {
	Remote string
	Err    error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("cannot read the remote %s; see that git fetch %[1]s works without a prompt\n%v", e.Remote, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// git runs in the checkout, from where a remote's relative path starts, with the user's ways to reach a server.
func (r Remotes) git() git {
	g := r.checkoutOrObjects()
	for _, name := range []string{"GIT_ASKPASS", "GIT_PROXY_COMMAND", "GIT_ALLOW_PROTOCOL"} {
		if value := r.env.Get(name); value != "" {
			g = g.with(name, value)
		}
	}
	return g
}

// setting returns the value of one of git's settings, or "".
func (r Remotes) setting(ctx context.Context, name string) string {
	value, _ := r.git().line(ctx, "config", "--get", name) // One that cannot be read fails the next call too.
	return value
}

// Choose returns the remote that the launch's branch comes from, and the one that git would push it to, as to a fork.
// tracked is that branch's name on the first, or "" if the run was launched on none.
func (r Remotes) Choose(ctx context.Context) (from, to Remote, tracked string, err error) {
	listed, err := r.git().line(ctx, "remote")
	if err != nil {
		return from, to, "", err
	}
	names, ofBranch := strings.Fields(listed), "branch."+r.LaunchedOn+"."
	firstKnown := func(candidates ...string) string {
		return cmp.Or(slices.DeleteFunc(candidates, func(name string) bool { return !slices.Contains(names, name) })...)
	}
	sole := ""
	if len(names) == 1 {
		sole = names[0]
	}
	own := r.setting(ctx, ofBranch+"remote")
	from.Name = firstKnown(own, "origin", sole)
	if len(names) == 0 {
		return from, to, "", errors.New("the repository has no remote to push to; add one: git remote add origin URL")
	} else if from.Name == "" {
		return from, to, "", fmt.Errorf("none of the remotes (%s) is origin, or the branch's own; choose one: git branch --set-upstream-to REMOTE/BRANCH", Names(names))
	}
	tracked = r.LaunchedOn
	if own == from.Name {
		tracked = cmp.Or(strings.TrimPrefix(r.setting(ctx, ofBranch+"merge"), "refs/heads/"), tracked)
	}
	to.Name = firstKnown(r.setting(ctx, ofBranch+"pushRemote"), r.setting(ctx, "remote.pushDefault"), from.Name)
	fetches, fetchErr := r.git().line(ctx, "remote", "get-url", "--", from.Name)
	pushes, pushErr := r.git().line(ctx, "remote", "get-url", "--push", "--", to.Name)
	from.Addresses = []string{fetches, r.setting(ctx, "remote."+from.Name+".url")}
	to.Addresses = []string{pushes, cmp.Or(r.setting(ctx, "remote."+to.Name+".pushurl"), r.setting(ctx, "remote."+to.Name+".url"))}
	from.source, to.source = from.Name, to.Name
	if reads, err := r.git().line(ctx, "remote", "get-url", "--", to.Name); err == nil && reads != pushes {
		to.source = pushes
	}
	return from, to, tracked, cmp.Or(fetchErr, pushErr)
}

// CheckBranchName refuses what git would not take for the name of a branch.
func (r Remotes) CheckBranchName(ctx context.Context, name string) error {
	err := r.git().run(ctx, "check-ref-format", "refs/heads/"+name)
	if exitedWith(err, 1) || strings.HasPrefix(name, "-") || name == "HEAD" || strings.ContainsRune(name, 0) {
		return fmt.Errorf("%q cannot be the name of a branch; git help check-ref-format has the rules", name)
	}
	return err
}

// DefaultBranch returns the branch that a remote's HEAD is on, or "".
func (r Remotes) DefaultBranch(ctx context.Context, remote Remote) (string, error) {
	listed, err := r.git().line(ctx, "ls-remote", "--symref", "--", remote.source, "HEAD")
	if err != nil {
		return "", &UnreachableError{remote.Name, err}
	}
	for line := range strings.Lines(listed) {
		target, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if branch, ok := strings.CutPrefix(target, "ref: refs/heads/"); ok && name == "HEAD" {
			return branch, nil
		}
	}
	return "", nil
}

// Fetch brings the commits of a remote's branch, and returns its tip, or "" if it has no such branch.
func (r Remotes) Fetch(ctx context.Context, remote Remote, branch string) (tip string, err error) {
	ref := "refs/heads/" + branch
	listed, err := r.git().line(ctx, "ls-remote", "--", remote.source, ref)
	for line := range strings.Lines(listed) {
		if commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); name == ref {
			tip = commit
		}
	}
	if err == nil && tip != "" && !r.Has(ctx, tip) {
		err = r.git().run(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", "--", remote.source, ref)
	}
	if err != nil {
		return "", &UnreachableError{remote.Name, err}
	}
	return tip, nil
}

// Has reports whether the repository has a commit.
func (r Remotes) Has(ctx context.Context, commit string) bool {
	found, _ := r.objects().resolve(ctx, commit+"^{commit}") // What cannot be read is as good as missing.
	return found != ""
}

// Common returns the latest commit that two have in common, or "".
func (r Remotes) Common(ctx context.Context, one, other string) (string, error) {
	commit, err := r.objects().line(ctx, "merge-base", "--end-of-options", one, other)
	if exitedWith(err, 1) {
		return "", nil
	}
	return commit, err
}

// Push is the move of one branch on a remote.
type Push struct {
	Remote         Remote
	Branch, Commit string
	// Replaces, if set, lets the push drop commits, provided that the branch is still at this one.
	Replaces string
}

// HasPushHook reports whether a push runs a hook.
func (c *Committer) HasPushHook() bool { return exists(filepath.Join(c.hooks, "pre-push")) }

// Push sends one commit and nothing else, whatever the user's settings would send along. Their pre-push hook runs, which
// is also how Git LFS sends its files.
func (c *Committer) Push(ctx context.Context, push Push) error {
	ref, target := "refs/heads/"+push.Branch, push.Remote.Name
	if address := push.Remote.Addresses[0]; !strings.Contains(address, ":") && !filepath.IsAbs(address) && !strings.HasPrefix(address, "~") {
		target = filepath.Join(c.trial.Checkout, address) // From the trial, a relative path leads elsewhere.
	}
	args := []string{"-c", "advice.pushUpdateRejected=false", "push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"}
	if push.Replaces != "" {
		args = append(args, "--force-with-lease="+ref+":"+push.Replaces)
	}
	if c.trial.Sandboxed {
		if err := c.runPushHook(ctx, push, ref); err != nil {
			return err
		}
		args = append(args, "--no-verify")
	}
	args = append(args, "--", target, push.Commit+":"+ref)
	exit, output, err := c.outside(ctx, c.git+" "+shellWords(args))
	if err != nil || exit == 0 {
		return err
	}
	return fmt.Errorf("%s\n%s", whyNotPushed(push, exit, output, c.HasPushHook() && !c.trial.Sandboxed), output)
}

// whyNotPushed goes by the summary in git's line for the ref, which --porcelain never translates.
func whyNotPushed(push Push, exit int, output string, hasHook bool) string {
	switch {
	case exit < 0:
		return "the push was cut by limits.gate_timeout, so a hook or the server waits for something"
	case strings.Contains(output, "\t[rejected]"):
		return fmt.Sprintf("someone has just pushed to %s, so nothing was pushed; try again, which keeps their commits", push.Branch)
	case strings.Contains(output, "\t[remote rejected]"):
		return fmt.Sprintf("%s refused the push to %s; mend what it names below, and try again", push.Remote.Name, push.Branch)
	case exit == 1 && hasHook:
		return "your pre-push hook refused the push; mend what it names below, and try again"
	default:
		return fmt.Sprintf("the push to %s failed; see that git push works there without a prompt, or set remote.pushDefault to your fork", push.Remote.Name)
	}
}
