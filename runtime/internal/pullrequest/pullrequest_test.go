package pullrequest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/github"
)

func TestPollingBacksOffWhileThereIsNoNews(t *testing.T) {
	now, settings := time.Now(), config.Defaults().PR
	var pauses []float64
	for quiet := range 7 {
		r := record{Looked: now, Quiet: quiet}
		pauses = append(pauses, r.due(settings, now).Sub(now).Minutes())
	}
	if want := []float64{1, 2, 4, 8, 16, 16, 16}; !slices.Equal(pauses, want) {
		t.Errorf("it pauses for %v minutes, want %v", pauses, want)
	}
	limited := record{Looked: now, LimitedUntil: now.Add(time.Hour)}
	if due := limited.due(settings, now); !due.Equal(limited.LimitedUntil) {
		t.Errorf("it looks again at %v, want the end of the limit", due)
	}
}

func TestTheLatestVerdictOfEachWriterCounts(t *testing.T) {
	r := record{Reviewers: map[string]bool{"ada": true, "grace": true}}
	for history, want := range map[string]artifacts.PullReview{
		"ada:CHANGES_REQUESTED ada:COMMENTED grace:APPROVED": artifacts.ReviewChanges,
		"ada:CHANGES_REQUESTED ada:APPROVED":                 artifacts.ReviewApproved,
		"ada:APPROVED ada:DISMISSED passerby:APPROVED":       artifacts.ReviewNone,
	} {
		var reviews []github.Review
		for review := range strings.FieldsSeq(history) {
			login, state, _ := strings.Cut(review, ":")
			reviews = append(reviews, github.Review{User: github.User{Login: login}, State: github.ReviewState(state)})
		}
		if got := r.sumReviews(reviews); got != want {
			t.Errorf("%s sums up to %s, want %s", history, got, want)
		}
	}
}

func TestABodyFitsGitHubAndShowsNoSecret(t *testing.T) {
	for _, filler := range []string{"\n", "<!--", "語", "a\n"} {
		long := "key: sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789 " + sectionEnd + strings.Repeat(filler, 100_000) + "."
		var r record
		for i := range 30 {
			r.noteAnswer(fmt.Sprint(i, long))
		}
		status := artifacts.Status{Run: artifacts.Run{Task: long}}
		status.Launch.Workspace.Gates = slices.Repeat([]string{long}, 100)
		body := describe(status, r.Answers)
		if length := utf8.RuneCountInString(body); length > github.MaxBody || strings.Count(body, sectionEnd) != 1 || strings.Contains(body, "abcdefghij") {
			t.Errorf("with %q the body has %d characters, and begins: %.300q", filler, length, body)
		}
	}
}

func TestABodyThatAPersonRewroteStays(t *testing.T) {
	if got := withSection("My own words.", describe(artifacts.Status{}, nil)); got != "My own words." {
		t.Errorf("got %q", got)
	}
}

func FuzzAPushRewritesOnlyItsOwnSection(f *testing.F) {
	f.Add("Done.\n```\n"+sectionEnd, "/w")
	f.Add("<!/w/-- muster: end -->", "/w")
	f.Fuzz(func(t *testing.T, text, worktree string) {
		status := artifacts.Status{Run: artifacts.Run{Task: text, Worktree: &artifacts.Worktree{Path: worktree}}}
		status.Launch.Workspace.Gates = []string{text}
		body := "Closes #7.\n" + describe(status, []string{text, text}) + "\nThanks."
		if got := withSection(body, "new"); got != "Closes #7.\nnew\nThanks." {
			t.Errorf("got %q", got)
		}
	})
}
