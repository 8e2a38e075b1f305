package tui

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/githubtest"
	"github.com/agent-muster/muster/testdata/poll"
)

func (r *recorder) PushPullRequest(_ context.Context, id string, spec runtime.PullRequestSpec) (runtime.PullRequestReport, error) {
	return runtime.PullRequestReport{}, r.record("push", id, fmt.Sprint(spec))
}

func (r *recorder) FixPullRequest(_ context.Context, id string) (runtime.PullRequestReport, error) {
	return runtime.PullRequestReport{}, r.record("fix", id)
}

func (r *recorder) FollowPullRequest(_ context.Context, id string, _ func(string)) (runtime.PullRequestReport, error) {
	return runtime.PullRequestReport{}, r.record("follow", id)
}

func (r *recorder) PollPullRequests(context.Context, []string) (time.Time, error) {
	return time.Time{}, nil
}

func TestAPullRequestIsOpenedFixedFollowedAndLanded(t *testing.T) {
	t.Parallel()
	hub := githubtest.Start(t)
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if request.Last().Role == "tool" {
			return scripted.Reply{Text: fmt.Sprintf("Raised it %d times.", len(request.Results()))}
		}
		return scripted.Tool("bash", map[string]string{"command": "echo more >> price.txt"})
	})
	s.env = append(s.env.With("PATH", os.Getenv("PATH")), hub.Env...)
	settings, err := os.ReadFile(s.fleet.Paths().File())
	must(t, err)
	must(t, os.WriteFile(s.fleet.Paths().File(), append(settings, "pr: {poll: 100ms}\n"...), 0o600))
	s.write("price.txt", "price = 1\n")
	s.commit()
	git := exec.Command("/bin/sh", "-c", "git branch -M main && git remote add origin "+githubtest.Address+" && git push -q origin main")
	git.Dir, git.Env = s.dir, s.env
	must(t, git.Run())
	_, err = s.fleet.Launch(t.Context(), runtime.LaunchSpec{Agent: "worker", Name: "raise", Task: "Raise it", Cwd: s.dir, WorkSpec: runtime.WorkSpec{Worktree: new(true)}})
	must(t, err)
	term := s.open(terminalOptions{})
	term.see("TO REVIEW")
	term.press("B")
	term.see("has no open pull request")

	term.press("P")
	term.see("Push raise, and open a pull request")
	term.press("Raise the price\t\r")
	term.see("#1 draft", "opened https://")
	if pull := hub.Pulls()[0]; pull.Title != "Raise the price" || !pull.Draft {
		t.Errorf("got %+v, want a draft with the title that was typed", pull)
	}

	hub.Report(1, githubtest.Check{Name: "test", Outcome: "failure", Log: "FAIL TestPrice\n"})
	hub.Review(1, githubtest.Viewer, "CHANGES_REQUESTED", "Higher")
	term.see("#1 draft  ✗ checks  ▲ changes requested", "B send back")
	term.press("B")
	s.awaitRequest(func(request scripted.Request) bool {
		return strings.Contains(request.Last().Text, "> FAIL TestPrice") && strings.Contains(request.Last().Text, "> Higher")
	})
	term.see("Raised it 2 times.", "TO REVIEW")

	term.press("P")
	term.see("Update #1")
	term.press("\t\r")
	term.see("followed")
	hub.Comment(1, githubtest.Viewer, "Higher still")
	poll.Until(t, "the fix is pushed", func() bool { return strings.Contains(hub.Pulls()[0].Body, "Raised it 3 times.") })
	term.press("P")
	term.see("Unfollow")
	term.press("\t\r")
	term.see("No longer following raise")

	hub.Merge(1)
	term.see("#1 merged", "landed")
	term.seeNo("TO REVIEW")
	if got := hub.Git("show", "main:price.txt"); got != "price = 1\nmore\nmore\nmore" {
		t.Errorf("the base has %q, want all three changes", got)
	}
}
