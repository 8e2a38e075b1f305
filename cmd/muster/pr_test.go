package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/githubtest"
	"github.com/agent-muster/muster/testdata/poll"
)

// forge is a site whose project has a remote on a stand-in for GitHub, which the real gh calls.
type forge struct {
	*site
	hub *githubtest.Server
}

// obeys is an agent that runs what follows "$ " in a message. Any other message has it run mend.sh in the home.
func obeys(request scripted.Request) scripted.Reply {
	if last := request.Last(); last.Role != "tool" {
		if _, command, ok := strings.Cut(last.Text, "\n$ "); ok {
			return bash(command)
		}
		return bash(`sh "$HOME/mend.sh"`)
	} else if len(request.Results()) > 1 {
		return scripted.Reply{Text: "Mended it."}
	}
	return scripted.Reply{Text: "Added the cache.\n\nIt keeps each price for a minute."}
}

func newForge(t *testing.T, settings ...string) forge {
	t.Parallel()
	hub := githubtest.Start(t)
	f := forge{newSite(t, obeys, settings...), hub}
	f.env = append(f.env, hub.Env...)
	f.write(filepath.Join(f.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.invalid\n[push]\nfollowTags = true\n")
	f.sh(`git init -q -b main && seq 20 > a.txt && echo b > b.txt && git add -A && git commit -qm Start &&
		git remote add origin ` + githubtest.Address + ` && git push -qu origin main`)
	return f
}

func (f forge) sh(script string) string {
	f.Helper()
	shell := exec.CommandContext(f.ctx, "sh", "-ec", script)
	shell.Dir, shell.Env = f.project, f.env
	printed, err := shell.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, printed)
	}
	return strings.TrimSpace(string(printed))
}

// works has the run "cache" run a command in a worktree, and returns the branch that it is pushed to.
func (f forge) works(command string, flags ...string) (branch string) {
	f.Helper()
	f.muster(append([]string{"run", "worker", "Add a cache\n\n$ " + command, "--name", "cache", "--worktree", "--wait"}, flags...)...)
	return "muster-cache-" + f.get("cache").ID
}

func (f forge) goesOn(command string) {
	f.Helper()
	f.muster("resume", "cache", "More\n$ "+command)
	f.muster("wait", "cache")
}

func (f forge) mendsWith(script string) { f.write(filepath.Join(f.home, "mend.sh"), script) }

// colleague commits on a branch of the remote.
func (f forge) colleague(branch, command string) {
	f.Helper()
	f.sh(`cd "$(mktemp -d)" && git clone -q -b ` + branch + " " + githubtest.Address + " . && " + command + " && git commit -qam Theirs && git push -q")
}

func (f forge) pr(flags ...string) (report runtime.PullRequestReport) {
	f.Helper()
	f.must(json.Unmarshal([]byte(f.muster(append([]string{"pr", "cache", "--json"}, flags...)...)), &report))
	return report
}

func (f forge) equal(got, want any) {
	f.Helper()
	if got != want {
		f.Fatalf("got:\n%v\nwant:\n%v", got, want)
	}
}

func (f forge) lacks(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			f.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

func (f forge) subjects(branch string) string {
	return f.hub.Git("log", "--reverse", "--format=%s", "main.."+branch)
}

func TestAPullRequestGoesFromPushToMerge(t *testing.T) {
	f := newForge(t)
	f.sh("echo private > unpushed.txt && git add -A && git commit -qm Unpushed && git tag -am Mine v1 origin/main && echo draft >> b.txt && echo mine > notes.txt")
	branch := f.works("echo cache > cache.txt && git commit -qam 'Take all' && git add cache.txt && git commit -qm 'Add the file' && sed -i.bak s/^1$/one/ a.txt && rm a.txt.bak",
		"--gate", "test -e cache.txt")
	mine := f.sh("git status --porcelain && git for-each-ref refs/heads/main refs/tags")

	report := f.pr("--draft")
	f.equal(*report.PullRequest, artifacts.PullRequest{
		URL: "https://github.localhost/acme/shop/pull/1", Number: 1, State: "open", Checks: "none", Review: "none", Draft: true, Branch: branch, Base: "main",
	})
	f.equal(f.subjects(branch), "Add the file\nAdded the cache")
	f.equal(f.hub.Git("log", "--format=", "--name-only", "main.."+branch), "a.txt\ncache.txt")
	f.equal(f.hub.Git("for-each-ref", "--format=%(refname:short)"), "main\n"+branch)
	f.equal(f.sh("git status --porcelain && git for-each-ref refs/heads/main refs/tags"), mine)
	pull := f.hub.Pulls()[0]
	f.equal(pull.Title, "Add a cache")
	f.contains(pull.Body, "It keeps each price for a minute.", "## Task\n\n> Add a cache", "These passed", "test -e cache.txt")

	f.hub.Edit(1, func(pull *githubtest.Pull) {
		pull.Title, pull.Body = "Cache the prices", strings.ReplaceAll("Closes #7.\n"+pull.Body, "\n", "\r\n")
	})
	f.equal(f.pr().Commits, 0)
	f.equal(f.hub.Requests("PATCH"), 0)

	f.hub.Grant("grace", "maintain")
	f.hub.Grant("tom", "triage")
	f.hub.Report(1, githubtest.Check{Name: "lint", Outcome: "success"})
	f.hub.Report(1, githubtest.Check{Name: "test", Outcome: "failure", Log: "\x1b[31mFAIL\x1b[0m TestExpiry\n##[error]exit code 1\nPost job cleanup.\n"})
	f.hub.Report(1, githubtest.Check{Name: "old", Outcome: "timed_out"})
	f.hub.Report(1, githubtest.Check{Name: "jenkins", Outcome: "error", Log: "2 tests broke", IsStatus: true})
	f.hub.Review(1, "grace", "CHANGES_REQUESTED", "Nearly there.", githubtest.LineComment{Path: "cache.txt", Line: 1, Code: "cache", Text: "Name it.\rAnd test it."})
	f.hub.Review(1, "tom", "APPROVED", "", githubtest.LineComment{Path: "a.txt", Text: "From triage"})
	f.hub.Review(1, githubtest.Viewer, "PENDING", "Half written", githubtest.LineComment{Path: "a.txt", Line: 1, Text: "Not sent yet"})
	for _, stranger := range []string{"passerby", "helper[bot]", ""} {
		f.hub.Comment(1, stranger, "From a stranger")
	}
	f.contains(f.muster("pr", "cache", "--status"), "#1 is open, as a draft, and its checks are failing; a reviewer asks for changes")
	f.contains(f.muster("list"), "#1 draft checks ✗ changes requested")

	f.mendsWith("echo named > cache.txt")
	report = f.pr("--fix")
	f.equal(report.Sent, 5)
	f.contains(report.Notes[0], "left out 4 comments", "passerby", "tom")
	message := f.sent("pull request #1").Last().Text
	f.contains(message, "> FAIL TestExpiry\n> ##[error]exit code 1", "> 2 tests broke", "answered 410", "> Nearly there.",
		`grace commented on "cache.txt", line 1`, "> +cache", "> Name it.\n> And test it.")
	f.lacks(message, "stranger", "triage", "Half written", "Not sent yet", "cleanup", "lint")
	f.muster("wait", "cache")
	f.equal(f.pr("--fix").Sent, 0)

	f.colleague(branch, "sed -i.bak s/^20$/twenty/ a.txt")
	f.equal(f.pr().PullRequest.Checks, artifacts.ChecksPending)
	f.equal(f.subjects(branch), "Add the file\nAdded the cache\nTheirs\nMended it")
	f.contains(f.hub.Git("show", branch+":a.txt", branch+":cache.txt"), "one", "twenty", "named")
	pull = f.hub.Pulls()[0]
	f.equal(pull.Title, "Cache the prices")
	f.contains(pull.Body, "Closes #7.", "It keeps each price", "## Updates\n\n- Mended it.")

	worktree, merged := f.get("cache").Worktree.Path, f.hub.Merge(1)
	f.contains(f.muster("pr", "cache", "--status"), "#1 is merged; the work has landed on main")
	f.contains(f.muster("digest", "--json"), `"landed": [`+"\n")
	f.contains(f.muster("status", "cache"), "pull/1, merged")
	f.equal(f.get("cache").Work.Commit, merged)
	f.equal(f.get("cache").HasUnappliedWork(), false)
	if _, err := os.Stat(worktree); err == nil {
		t.Error("the worktree is still there")
	}
	f.contains(f.refuses("pr", "cache"), "has landed on main already")

	f.goesOn("echo again >> cache.txt")
	f.equal(f.pr().PullRequest.Number, 2)
	f.equal(f.hub.Git("diff", "--numstat", "main..."+branch+"-2"), "1\t0\tcache.txt")
}

func TestAPushNeverDropsTheCommitsOfOthers(t *testing.T) {
	poll.TakesLong(t)
	f := newForge(t)
	branch := f.works("sed -i.bak s/^1$/one/ a.txt && rm a.txt.bak")
	f.sh("git push -q origin main:" + branch)
	f.contains(f.refuses("pr", "cache"), "not this run's", "--branch")
	f.contains(f.refuses("pr", "cache", "--branch", "main"), "not this run's")
	f.contains(f.refuses("pr", "cache", "--branch", "a..b"), "cannot be the name of a branch")
	f.contains(f.refuses("pr", "cache", "--base", "nowhere"), "origin has no branch nowhere")
	f.pr("--branch", "team/cache", "--title", "Spell it out")

	f.colleague("team/cache", "sed -i.bak s/^one$/uno/ a.txt")
	theirs := f.hub.Git("rev-parse", "team/cache")
	f.goesOn("sed -i.bak s/^one$/eins/ a.txt && rm a.txt.bak")
	f.contains(f.refuses("pr", "cache"), "someone else's commits on team/cache conflict with the work in a.txt")
	f.equal(f.hub.Git("rev-parse", "team/cache"), theirs)

	// They push again after muster has looked, and before it pushes.
	f.goesOn("git show " + theirs + ":a.txt > a.txt && echo more > c.txt")
	late := f.hub.Git("commit-tree", "-p", theirs, "-m", "Late", theirs+"^{tree}")
	hook := f.inProject(".git/hooks/post-commit")
	f.write(hook, "#!/bin/sh\ngit --git-dir '"+f.hub.Bare+"' update-ref refs/heads/team/cache "+late+"\n")
	f.contains(f.refuses("pr", "cache"), "someone has just pushed to team/cache")
	f.must(os.Remove(hook))
	f.pr()
	f.equal(f.subjects("team/cache"), "Added the cache\nTheirs\nLate\nMended it")
	f.equal(f.hub.Pulls()[0].Title, "Spell it out")

	f.goesOn("echo most >> c.txt")
	f.hub.Merge(1)
	f.contains(f.muster("pr", "cache", "--status"), "the worktree has more than was merged")
	f.equal(f.pr().PullRequest.Number, 2)
	f.equal(f.hub.Git("diff", "--numstat", "main..."+branch+"-2"), "1\t0\tc.txt")
}

func TestABranchThatIsAllMustersFollowsARebase(t *testing.T) {
	f := newForge(t)
	branch := f.works("echo agent > b.txt")
	f.pr()
	f.sh("echo user > b.txt && git commit -qam Theirs")
	f.mendsWith("echo both > b.txt")
	f.refuses("apply", "cache", "--resolve")
	f.muster("wait", "cache")
	f.contains(f.refuses("pr", "cache"), "builds on changes to b.txt that origin/main lacks")
	f.sh("git push -q")
	f.contains(f.pr().Notes[0], "made anew")
	f.equal(f.hub.Git("rev-parse", branch+"^"), f.hub.Git("rev-parse", "main"))
	f.equal(f.hub.Git("show", branch+":b.txt"), "both")
}

func TestWhatKeepsAPullRequestFromOpeningIsNamed(t *testing.T) {
	f := newForge(t)
	branch := f.works("echo cache > cache.txt")
	f.contains(f.refuses("pr", "cache", "--fix"), "has no pull request")
	f.muster("run", "worker", "Publish it\n$ muster pr cache", "--wait")
	f.sent("only a person can push work")
	f.contains(f.muster("doctor"), "has a login for github.localhost")
	f.hub.SignOut()
	f.contains(f.muster("doctor"), "! gh", "is not signed in to github.localhost")
	f.contains(f.refuses("pr", "cache"), "nothing was pushed: gh is not signed in", "gh auth login --hostname github.localhost")
	f.hub.ExpireLogin()
	f.contains(f.refuses("pr", "cache"), "no longer takes the login", "gh auth login")
	f.hub.SignIn()
	f.hub.Limit(600, false)
	f.contains(f.refuses("pr", "cache"), "the rate limit of github.localhost is reached; try again after")
	f.hub.Limit(0, false)

	for hook, says := range map[string]string{
		filepath.Join(f.hub.Bare, "hooks", "pre-receive"): "origin refused the push to " + branch,
		f.inProject(".git/hooks/pre-push"):                "your pre-push hook refused the push",
	} {
		f.write(hook, "#!/bin/sh\necho It is Friday >&2\nexit 1\n")
		f.contains(f.refuses("pr", "cache"), says, "It is Friday")
		f.must(os.Remove(hook))
	}
	f.equal(f.hub.Git("branch", "--list", branch), "")

	// muster is killed once the remote has the branch, and before it has noted that.
	hook := filepath.Join(f.hub.Bare, "hooks", "post-receive")
	f.write(hook, "#!/bin/sh\necho pushed > \"$HOME/pushed\"\nsleep 60\n")
	killed := f.start("pr", "cache")
	f.sh(`until test -e "$HOME/pushed"; do sleep 0.05; done`)
	f.must(killed.cmd.Process.Kill())
	killed.exits(-1)
	f.must(os.Remove(hook))
	f.equal(f.pr().PullRequest.Number, 1)
	f.equal(f.subjects(branch), "Added the cache")
}

func TestWithoutGitHubTheWorkIsOnlyPushed(t *testing.T) {
	f := newForge(t)
	branch := f.works("echo cache > cache.txt")
	withGH := f.env
	f.sh(`for program in git sh bash muster; do ln -s "$(command -v $program)" '` + f.bin + `'; done`)
	f.env = f.env.With("PATH", f.bin)
	report := f.pr()
	f.equal(report.PullRequest == nil, true)
	f.contains(report.Notes[0], "gh is not installed", "https://github.localhost/acme/shop/compare/main...acme:"+branch)
	f.equal(f.hub.Git("rev-parse", branch), report.Commit)

	f.env = withGH.With("GH_ENTERPRISE_TOKEN", "for-another-host")
	f.sh(`git init -q --bare ../other.git && git remote set-url origin https://forge.localhost/acme/shop.git &&
		git config url.../other.git.insteadOf https://forge.localhost/acme/shop.git && git push -q origin main`)
	f.contains(f.refuses("pr", "cache", "--follow"), "pushed 1 commit to "+branch, "open a request to merge "+branch+" into main", "no pull request to follow")
	f.equal(f.sh("git -C ../other.git show "+branch+":cache.txt"), "cache")

	f.sh("git init -q --bare ../fork.git && git remote set-url --push origin ../fork.git")
	f.pr()
	f.goesOn("echo more >> cache.txt")
	f.equal(f.pr().Commits, 1)
	f.equal(f.sh("git -C ../fork.git log --format=%s "+branch), "Mended it\nAdded the cache\nStart")
	f.equal(f.hub.Requests(""), 0)
}

func TestSandboxHoldsTheHooksOfAPullRequest(t *testing.T) {
	fleettest.NeedSandbox(t)
	f := newForge(t)
	f.sh(`printf '#!/bin/sh\ntest "$MUSTER_SANDBOX" = 1\n' | tee .git/hooks/pre-commit > .git/hooks/pre-push && chmod +x .git/hooks/pre-*`)
	branch := f.works("echo cached > cache.txt", "--sandbox")
	f.muster("pr", "cache")
	if got := f.sh("git fetch -q origin " + branch + " && git show FETCH_HEAD:cache.txt"); got != "cached" {
		t.Fatalf("the branch has %q", got)
	}
}
