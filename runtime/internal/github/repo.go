package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"github.com/agent-muster/muster/config"
)

// PublicHost is GitHub's own.
const PublicHost = "github.com"

// Repo names a repository on a forge.
type Repo struct {
	Host  string `json:"host"`
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

// String is OWNER/NAME.
func (r Repo) String() string { return r.Owner + "/" + r.Name }

// CompareURL is the page on which a person opens a pull request. head is a branch, or OWNER:BRANCH for a fork.
func (r Repo) CompareURL(base, head string) string {
	page := url.URL{Scheme: "https", Host: r.Host, Path: "/" + r.String() + "/compare/" + base + "..." + head, RawQuery: "expand=1"}
	return page.String()
}

// parseRemote reads a remote's address, in the form of a URL or of scp. It reports false for a folder, and for a
// path that is not OWNER/NAME.
func parseRemote(address string) (repo Repo, overSSH, ok bool) {
	if host, path, found := strings.Cut(address, ":"); found && !strings.Contains(host, "/") && !strings.HasPrefix(path, "//") {
		address = "ssh://" + host + "/" + path
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme == "file" {
		return Repo{}, false, false
	}
	owner, name, _ := strings.Cut(strings.Trim(parsed.Path, "/"), "/")
	repo = Repo{Host: canonical(parsed.Hostname()), Owner: owner, Name: strings.TrimSuffix(name, ".git")}
	ok = isName(repo.Host) && repo.Host[0] != '-' && isName(repo.Owner) && isName(repo.Name)
	return repo, strings.Contains(parsed.Scheme, "ssh"), ok
}

func canonical(host string) string {
	host = strings.ToLower(host)
	if host == "ssh."+PublicHost || host == "www."+PublicHost {
		return PublicHost
	}
	return host
}

func isName(word string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return strings.Trim(word, ".") != "" && strings.Trim(word, allowed) == ""
}

// Find returns the repository behind the first of a remote's addresses that leads to GitHub. That is github.com,
// the host in GH_HOST, or one that gh is signed in to. It asks no server.
func Find(ctx context.Context, env config.Env, addresses ...string) (Repo, bool) {
	for _, address := range addresses {
		repo, overSSH, ok := parseRemote(address)
		switch {
		case !ok:
			continue
		case isGitHub(ctx, env, repo.Host):
			return repo, true
		case !overSSH:
			continue
		}
		if repo.Host = behindAlias(ctx, env, repo.Host); repo.Host != "" && isGitHub(ctx, env, repo.Host) {
			return repo, true
		}
	}
	return Repo{}, false
}

func isGitHub(ctx context.Context, env config.Env, host string) bool {
	// gh would take a token in the environment to be for any host, and so send it to another forge.
	withoutTokens := env.Without("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
	return host == PublicHost || strings.EqualFold(host, env.Get("GH_HOST")) || CheckLogin(ctx, withoutTokens, host) == nil
}

// localDeadline bounds a call that reads only this machine's settings.
const localDeadline = 10 * time.Second

// CheckLogin says why gh could not call a host. It asks no server, so a login that has expired passes.
func CheckLogin(ctx context.Context, env config.Env, host string) error {
	ctx, cancel := context.WithTimeout(ctx, localDeadline)
	defer cancel()
	gh, err := command(ctx, env, "auth", "token", "--hostname", host)
	if err != nil {
		return err
	}
	var stderr output
	gh.Stderr = &stderr // The token that it prints goes nowhere.
	switch err := gh.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w from its store of logins, which may be locked: %w", errNoAnswer, ctx.Err())
	case bytes.HasPrefix(stderr.head, []byte("unknown ")):
		return errors.New("this gh is too old to have gh auth token; upgrade it")
	default:
		return &SignInError{Host: host}
	}
}

// behindAlias returns the host that a name stands for in the user's settings of ssh, or "". People who have two
// accounts reach GitHub that way.
func behindAlias(ctx context.Context, env config.Env, alias string) string {
	program, err := env.LookPath("ssh")
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, localDeadline)
	defer cancel()
	ssh := exec.CommandContext(ctx, program, "-G", "--", alias)
	ssh.Env = env
	settings, _ := ssh.Output() // If it fails, it names no host.
	for line := range strings.Lines(string(settings)) {
		if host, ok := strings.CutPrefix(strings.TrimSpace(line), "hostname "); ok && isName(host) && host != alias {
			return canonical(host)
		}
	}
	return ""
}

// Current checks the login, and returns the client under the name that the repository has now. A remote goes on
// working after a repository is renamed or transferred, but gh cannot repeat a write at the new address.
func (c Client) Current(ctx context.Context) (Client, error) {
	// With no login, gh may still read a public repository.
	if err := CheckLogin(ctx, c.env, c.Host); err != nil {
		return c, err
	}
	found, err := call[struct {
		FullName string `json:"full_name"`
	}](ctx, c, http.MethodGet, c.path(), nil)
	if hasStatus(err, http.StatusNotFound) {
		return c, fmt.Errorf("%w; the account that gh is signed in with cannot see %s, and gh auth status names it", err, c.Repo)
	}
	if owner, name, _ := strings.Cut(found.FullName, "/"); isName(owner) && isName(name) {
		c.Owner, c.Name = owner, name
	}
	return c, err
}

// CanWrite reports whether someone may push to the repository. It is false too where GitHub does not say, as
// it need not to a user who cannot push.
func (c Client) CanWrite(ctx context.Context, login string) (bool, error) {
	if login == "" {
		return false, nil // The account was deleted.
	} else if strings.EqualFold(login, c.Owner) {
		return true, nil
	}
	access, err := call[struct {
		// Permission has "write" for a maintainer, and "read" for one who triages.
		Permission string `json:"permission"`
	}](ctx, c, http.MethodGet, c.path("collaborators", login, "permission"), nil)
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusForbidden) {
		return false, nil
	}
	return access.Permission == "admin" || access.Permission == "write", err
}
