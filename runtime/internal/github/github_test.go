package github

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/testdata/githubtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a stand-in with one pull request, and a client of it.
func start(t *testing.T) (*githubtest.Server, Client, Pull) {
	hub := githubtest.Start(t)
	root := hub.Git("commit-tree", "-m", "Start", hub.Git("mktree"))
	hub.Git("branch", "main", root)
	hub.Git("branch", "work", hub.Git("commit-tree", "-p", root, "-m", "Work", root+"^{tree}"))
	env := append(config.Env{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GH_FORCE_TTY=1", "CLICOLOR_FORCE=1"}, hub.Env...)
	client, err := New(env, Repo{githubtest.Host, "acme", "former-name"}).Current(t.Context())
	must(t, err)
	pull, err := client.CreatePull(t.Context(), PullFields{Title: "@/etc/passwd {owner}", Head: "acme:work", Base: "main"})
	must(t, err)
	return hub, client, pull
}

// onPath puts a script in front of the programs that the environment has.
func onPath(t *testing.T, env config.Env, name, script string) config.Env {
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o700))
	return env.With("PATH", bin+":"+env.Get("PATH"))
}

func TestTextStaysTextAndARefusalKeepsItsReason(t *testing.T) {
	_, client, pull := start(t)
	if pull.Title != "@/etc/passwd {owner}" || !pull.Open() || pull.Merged() {
		t.Errorf("got %+v, want it open with the title as it was given", pull)
	}
	_, err := client.CreatePull(t.Context(), PullFields{Title: "Again", Head: "acme:work", Base: "main"})
	if !strings.Contains(fmt.Sprint(err), "422: Validation Failed: A pull request already exists") || MayPass(err) {
		t.Errorf("got %v, want GitHub's reason, and for good", err)
	}
	if found, err := client.FindOpen(t.Context(), "acme:work"); found.Number != pull.Number {
		t.Errorf("found %+v (%v), want the one that is open", found, err)
	}
	client.Name = "secret"
	if _, err := client.Current(t.Context()); !strings.Contains(fmt.Sprint(err), "cannot see acme/secret") {
		t.Errorf("got %v, want the repository named", err)
	}
}

func TestAListIsReadPastItsFirstPage(t *testing.T) {
	hub, client, pull := start(t)
	hub.Review(1, "grace", "COMMENTED", "", make([]githubtest.LineComment, pageSize+1)...)
	if comments, err := client.LineComments(t.Context(), pull.Number); len(comments) != pageSize+1 {
		t.Errorf("got %d comments (%v), want %d", len(comments), err, pageSize+1)
	}
}

func TestNobodyButTheOwnerCanWriteWhereGitHubWillNotSay(t *testing.T) {
	hub, client, _ := start(t)
	hub.Grant("grace", "admin")
	hub.Grant(githubtest.Viewer, "read")
	for login, want := range map[string]bool{"grace": false, "Acme": true} {
		if got, err := client.CanWrite(t.Context(), login); got != want || err != nil {
			t.Errorf("%s can write: %v (%v), want %v", login, got, err, want)
		}
	}
}

func TestALogWithColoursIsReadFromANewerGh(t *testing.T) {
	hub, client, pull := start(t)
	hub.Report(1, githubtest.Check{Name: "test", Outcome: "failure", Log: "\x1b[31mFAIL\x1b[0m\n"})
	checks, err := client.Checks(t.Context(), pull.Head.Commit)
	must(t, err)
	gh, err := exec.LookPath("gh")
	must(t, err)
	if help, _ := exec.Command(gh, "api", "--help").Output(); !strings.Contains(string(help), escapesFlag) {
		client.env = onPath(t, client.env, "gh", `test "$8" = `+escapesFlag+` && exec '`+gh+`' "$1" "$2" "$3" "$4" "$5" "$6" "$7"
echo 'the response contains terminal escape sequences; pass `+escapesFlag+` to output it anyway' >&2
exit 1`)
	}
	if log, err := client.Log(t.Context(), checks[0]); log != "\x1b[31mFAIL\x1b[0m\n" {
		t.Errorf("got %q (%v), want the log without its times", log, err)
	}
}

func TestARemoteLeadsToGitHubOnlyIfItIsKnownTo(t *testing.T) {
	hub := githubtest.Start(t)
	env := append(config.Env{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GH_ENTERPRISE_TOKEN=for-another-host"}, hub.Env...)
	env = onPath(t, env.Without("GH_HOST"), "ssh", `test "$3" = work && echo hostname github.com || echo hostname "$3"`)
	for address, want := range map[string]string{
		"https://github.com/acme/shop":                 "github.com",
		"https://user:token@GitHub.com/acme/shop.git/": "github.com",
		"git@github.com:acme/shop.git":                 "github.com",
		"git@github.com:/acme/shop.git":                "github.com",
		"ssh://git@ssh.github.com:443/acme/shop.git":   "github.com",
		"git@work:acme/shop.git":                       "github.com",
		githubtest.Address:                             githubtest.Host,
		"git@forge.localhost:acme/shop.git":            "",
		"https://github.com/acme/group/shop":           "",
		"https://github.com/../shop":                   "",
		"file://github.com/acme/shop":                  "",
		"/acme/shop":                                   "",
		"":                                             "",
	} {
		if repo, found := Find(t.Context(), env, address); repo.Host != want || found && repo.String() != "acme/shop" {
			t.Errorf("%q leads to %+v, want acme/shop on %q", address, repo, want)
		}
	}
	if asked := hub.Requests(""); asked > 0 {
		t.Errorf("it made %d calls, want none", asked)
	}
}

func TestARateLimitIsWaitedOutAsGitHubAsks(t *testing.T) {
	now := time.Unix(1000, 0)
	for _, c := range []struct {
		printed string
		want    time.Duration
	}{
		{"403 x\nRetry-After: 7\r\nX-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1600\r\n\r\n", 7 * time.Second},
		{"403 x\nX-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1600\r\n\r\n", 10 * time.Minute},
		{"403 x\nDate: " + time.Unix(1300, 0).UTC().Format(http.TimeFormat) + "\r\nX-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1600\r\n\r\n", 5 * time.Minute},
		{"403 x\nX-Ratelimit-Remaining: 9\r\n\r\n" + `{"message": "You have exceeded a secondary rate limit."}`, time.Minute},
		{"429 x\n\r\n", time.Minute},
		{"403 x\nX-Ratelimit-Remaining: 9\r\n\r\n" + `{"message": "Resource not accessible by personal access token"}`, 0},
	} {
		answer, _ := parseResponse(strings.NewReader("HTTP/2.0 " + c.printed))
		var got time.Duration
		if limit, ok := errors.AsType[*LimitError](Client{}.refusal(answer, now)); ok {
			got = limit.Until.Sub(now)
		}
		if got != c.want {
			t.Errorf("after %q it waits %v, want %v", c.printed, got, c.want)
		}
	}
}

func FuzzParseResponse(f *testing.F) {
	f.Add("HTTP/2.0 422 x\nRetry-After: 1\r\n\r\n" + `{"message": "No", "errors": ["a", {"field": "b"}]}`)
	f.Add("HTTP/1.1 200 OK\n\r\n2026-01-02T03:04:05.0000000Z ##[error]x\ny")
	f.Fuzz(func(t *testing.T, printed string) {
		answer, _ := parseResponse(strings.NewReader(printed))
		now := time.Now()
		if limit, ok := errors.AsType[*LimitError](Client{}.refusal(answer, now)); ok && (limit.Until.Before(now) || limit.Until.Sub(now) > 24*time.Hour) {
			t.Errorf("it waits until %v", limit.Until)
		}
		if log := trimLog(string(answer.body)); len(log) > len(answer.body) {
			t.Errorf("the log grew to %q", log)
		}
	})
}

func FuzzParseRemote(f *testing.F) {
	f.Add("git@github.com:acme/shop.git")
	f.Add("https://-host/a%2fb/c?d")
	f.Fuzz(func(t *testing.T, address string) {
		repo, _, ok := parseRemote(address)
		if ok && (strings.ContainsAny(repo.Host+repo.Owner+repo.Name, "/?#{:% ") || repo.Host[0] == '-') {
			t.Errorf("%q gave %+v, which is not safe in a call", address, repo)
		}
	})
}

func FuzzALogKeepsItsLastError(f *testing.F) {
	f.Add("\ufeff2030-01-31T09:00:00.1234567Z FAIL\r\n##[error]first", "2030-01-31T09:00:01Z Post job cleanup.")
	f.Fuzz(func(t *testing.T, before, after string) {
		log := before + "\n2030-01-31T09:00:00Z ##[error]exit code 1\n" + after
		if got := trimLog(log); !strings.Contains(got, "##[error]exit code 1\n") || len(got) > len(log) {
			t.Errorf("got %q", got)
		}
	})
}
