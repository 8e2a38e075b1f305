// Package githubtest is a stand-in for GitHub on loopback, for the real gh to call. It keeps the rules of GitHub's
// REST documentation for the calls that it has, and a call that it lacks fails the test. Its one repository is a
// bare one on disk, so what it says of branches is what git has pushed.
//
// It is under testdata so that every layer's tests can import it, and none of its names is promised.
package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// Host is the name under which gh speaks plain HTTP. It can never be the real GitHub.
	Host = "github.localhost"
	// Address is the repository's, for a remote. The Env leads it to the bare repository.
	Address = "https://" + Host + "/acme/shop.git"
	// Viewer is the user that gh is signed in as.
	Viewer = "ada"

	token   = "stand-in-token"
	repo    = "/repos/acme/shop"
	logHost = "logs.localhost"
)

// Server is the stand-in. It is safe for concurrent use.
type Server struct {
	// Bare is the repository's folder.
	Bare string
	// Env has NAME=VALUE for all that leads gh and git here, and nowhere else. Add it to an empty environment.
	Env []string

	tb     testing.TB
	config string

	mu       sync.Mutex
	nextID   int64
	requests []string
	roles    map[string]string
	pulls    []*Pull
	issues   map[string]Issue
	checks   []*Check
	// limitedUntil is the end of a rate limit, and secondary its kind.
	limitedUntil time.Time
	secondary    bool
	// early counts the calls that came after one was refused for the limit, and before its end.
	refused, early int
	outages        int
}

// Start starts a stand-in with an empty repository. Without gh it skips the test, or fails it if
// MUSTER_TEST_GH is "required".
func Start(tb testing.TB) *Server {
	tb.Helper()
	if _, err := exec.LookPath("gh"); err != nil && os.Getenv("MUSTER_TEST_GH") == "required" {
		tb.Fatal("gh is not installed, and MUSTER_TEST_GH requires it")
	} else if err != nil {
		tb.Skip("gh is not installed")
	}
	s := &Server{
		Bare: filepath.Join(tb.TempDir(), "shop.git"), tb: tb, config: tb.TempDir(),
		nextID: 1 << 33, roles: map[string]string{Viewer: "write"}, issues: map[string]Issue{},
	}
	s.Git("init", "--quiet", "--bare", "--initial-branch=main")
	server := httptest.NewServer(s.routes())
	tb.Cleanup(server.Close)
	s.Env = []string{
		"GH_HOST=" + Host, "GH_CONFIG_DIR=" + s.config, "HTTP_PROXY=" + server.URL, "HTTPS_PROXY=" + server.URL,
		"GIT_CONFIG_COUNT=3",
		"GIT_CONFIG_KEY_0=url." + s.Bare + ".insteadOf", "GIT_CONFIG_VALUE_0=" + Address,
		"GIT_CONFIG_KEY_1=protocol.allow", "GIT_CONFIG_VALUE_1=never",
		"GIT_CONFIG_KEY_2=protocol.file.allow", "GIT_CONFIG_VALUE_2=always",
	}
	s.SignIn()
	return s
}

// SignIn gives gh a login that is good.
func (s *Server) SignIn() { s.writeLogin(token) }

// ExpireLogin gives gh a login that is refused.
func (s *Server) ExpireLogin() { s.writeLogin("revoked") }

// SignOut leaves gh with no login.
func (s *Server) SignOut() { s.must(os.Remove(filepath.Join(s.config, "hosts.yml"))) }

func (s *Server) writeLogin(token string) {
	login := fmt.Sprintf("%s:\n  user: %s\n  oauth_token: %s\n  users:\n    %[2]s:\n      oauth_token: %[3]s\n", Host, Viewer, token)
	s.must(os.WriteFile(filepath.Join(s.config, "hosts.yml"), []byte(login), 0o600))
	// With no version, a newer gh would first convert the login.
	s.must(os.WriteFile(filepath.Join(s.config, "config.yml"), []byte("version: \"1\"\n"), 0o600))
}

func (s *Server) must(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

// Git runs git in the bare repository, and returns what it printed.
func (s *Server) Git(args ...string) string {
	s.tb.Helper()
	printed, err := s.git(args...)
	if err != nil {
		s.tb.Fatalf("git %v: %v\n%s", args, err, printed)
	}
	return printed
}

func (s *Server) git(args ...string) (string, error) {
	git := exec.Command("git", append([]string{"--git-dir", s.Bare, "-c", "user.name=GitHub", "-c", "user.email=github@example.invalid"}, args...)...)
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	printed, err := git.CombinedOutput()
	return strings.TrimSpace(string(printed)), err
}

// tip is the commit of a branch, or "".
func (s *Server) tip(branch string) string {
	commit, _ := s.git("rev-parse", "--quiet", "--verify", "refs/heads/"+branch)
	return commit
}

// Grant gives someone a role: "admin", "maintain", "write", "triage" or "read".
func (s *Server) Grant(login, role string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roles[login] = role
}

// Limit refuses every call for so many seconds, as the hourly limit does or as a secondary one.
func (s *Server) Limit(seconds int, secondary bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limitedUntil, s.secondary, s.refused = time.Now().Add(time.Duration(seconds)*time.Second).Truncate(time.Second), secondary, 0
}

// Limited counts the calls that were refused for a limit, and those of them whose caller had been told to wait.
func (s *Server) Limited() (refused, early int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refused, s.early
}

// Break answers the next calls with a proxy's error page.
func (s *Server) Break(calls int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outages = calls
}

// Requests counts the calls so far whose "METHOD PATH" holds the text.
func (s *Server) Requests(text string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if strings.Contains(request, text) {
			count++
		}
	}
	return count
}

func (s *Server) id() int64 {
	s.nextID++
	return s.nextID
}

// object is a JSON object. The stand-in spells GitHub's fields itself, so that it shares no mistake with the client.
type object = map[string]any

func (s *Server) routes() http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET "+repo, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"full_name": "acme/shop", "default_branch": "main"})
	})
	api.HandleFunc("GET /repos/acme/former-name", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, repo, http.StatusMovedPermanently)
	})
	api.HandleFunc("GET /repos/{owner}/{name}", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
	api.HandleFunc("GET "+repo+"/collaborators/{login}/permission", s.permission)
	s.routePulls(api)
	s.routeIssues(api)
	s.routeChecks(api)
	api.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.tb.Errorf("the stand-in for GitHub has no %s %s", r.Method, r.URL)
		refuse(w, http.StatusNotFound, "Not Found")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		switch {
		case r.Host == logHost:
			s.serveLog(w, r)
		case r.Host != "api."+Host:
			s.tb.Errorf("a call was meant for %s", r.Host)
			w.WriteHeader(http.StatusBadGateway)
		case s.admit(w, r):
			api.ServeHTTP(w, r)
		}
	})
}

// admit applies the rules that hold for every call.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) bool {
	_, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	w.Header().Set("X-RateLimit-Limit", "5000")
	w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(max(1, 5000-len(s.requests))))
	w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10))
	switch {
	case s.outages > 0:
		s.outages--
		http.Error(w, "<html>Bad gateway</html>", http.StatusBadGateway)
	case given == "" && r.Method != http.MethodGet:
		refuse(w, http.StatusUnauthorized, "Requires authentication")
	case given != "" && given != token:
		refuse(w, http.StatusUnauthorized, "Bad credentials")
	case time.Now().Before(s.limitedUntil):
		s.refuseForLimit(w)
	default:
		return true
	}
	return false
}

func (s *Server) refuseForLimit(w http.ResponseWriter) {
	if s.refused++; s.refused > 1 {
		s.early++
	}
	if s.secondary {
		w.Header().Set("Retry-After", strconv.Itoa(int(time.Until(s.limitedUntil).Seconds())+1))
		refuse(w, http.StatusTooManyRequests, "You have exceeded a secondary rate limit.")
		return
	}
	w.Header().Set("X-RateLimit-Remaining", "0")
	w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(s.limitedUntil.Unix(), 10))
	refuse(w, http.StatusForbidden, "API rate limit exceeded for user ID 1.")
}

func (s *Server) permission(w http.ResponseWriter, r *http.Request) {
	// The permission has only the oldest roles. Anyone may read a public repository.
	permissionOf := func(login string) string {
		switch s.roles[login] {
		case "admin":
			return "admin"
		case "maintain", "write":
			return "write"
		default:
			return "read"
		}
	}
	switch login := r.PathValue("login"); {
	case permissionOf(Viewer) == "read":
		refuse(w, http.StatusForbidden, "Must have push access to view collaborator permission.")
	case strings.HasSuffix(login, "[bot]"):
		refuse(w, http.StatusNotFound, "Not Found")
	default:
		reply(w, http.StatusOK, object{"permission": permissionOf(login), "role_name": s.roles[login], "user": user(login)})
	}
}

// user is null for an account that was deleted.
func user(login string) any {
	if login == "" {
		return nil
	}
	return object{"login": login}
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The caller may have gone.
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": message, "status": strconv.Itoa(status)})
}

// page cuts a list as the query asks, and links to the next page if there is one.
func page(w http.ResponseWriter, r *http.Request, items []object) []object {
	query := r.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil {
		size = 30
	}
	number, _ := strconv.Atoi(query.Get("page")) // The first, if none is named.
	size, number = min(size, 100), max(number, 1)
	if len(items) > number*size {
		query.Set("page", strconv.Itoa(number+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	return append([]object{}, items[min(len(items), (number-1)*size):min(len(items), number*size)]...)
}
