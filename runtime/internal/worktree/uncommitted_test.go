package worktree

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

// dirtyRepo has uncommitted work of every kind, and each piece holds the word "private".
func dirtyRepo(t *testing.T) *repo {
	t.Helper()
	lines := strings.Repeat("line\n", 10)
	r := newRepo(t, map[string]string{"edited file": "top\n" + lines, "deleted": "old\n", "link": "link:old", ".gitignore": "*.env\n!wanted.env\n"})
	r.put(r.home, ".config/git/ignore", "*.swp\n")
	for _, name := range append(oddNames(), "credentials.json", "staged", "[x]") {
		r.put(r.dir, name, "private "+name+"\n")
	}
	r.put(r.dir, "edited file", "private\n"+lines)
	r.put(r.dir, "link", "link:private")
	r.sh(r.dir, "git add staged; rm deleted")
	return r
}

func TestNoBranchHoldsTheUsersUncommittedWork(t *testing.T) {
	r := dirtyRepo(t)
	r.put(r.dir, "wanted.env", "private\n")
	config := r.git("config", "--local", "--list")
	s := r.space()
	r.has(r.files(s.Path()))
	r.equal(r.git("rev-parse", s.Branch()), r.git("rev-parse", "main"))
	r.equal(r.gitIn(s.Path(), "status", "--porcelain"), " D deleted\n M \"edited file\"\n M link")
	r.equal(r.git("status", "--porcelain", "credentials.json"), "?? credentials.json")

	r.sh(s.Path(), "echo work > deep/work; touch x x.swp; git add -A; git commit -qm work")
	r.equal(r.git("diff", "--name-only", "--no-renames", "--diff-filter=A", "main", s.Branch()), "deep/work\nx")
	seen, err := s.Measure(t.Context())
	r.must(err)
	r.equal(fmt.Sprint(seen.Paths), "[deep/work x]")
	committed, err := s.History().Committed(t.Context())
	r.must(err)
	r.equal(fmt.Sprint(committed), "[deleted edited file link]")

	fork := At(r.env, s.PlaceOfFork())
	r.must(fork.Claim(t.Context(), "f0rk"))
	r.must(fork.Fill(t.Context()))
	r.equal(r.git("rev-parse", fork.Branch()), r.git("rev-parse", "main"))
	r.sh(fork.Path(), "git add -A")
	r.equal(r.gitIn(fork.Path(), "diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A"), "deep/work\nx")

	r.must(s.Remove(t.Context()))
	r.must(fork.Remove(t.Context()))
	r.equal(r.git("config", "--local", "--list"), config)
}

func TestManyUntrackedFilesStayOutOfTheAgentsCommit(t *testing.T) {
	r := newRepo(t, map[string]string{"src/a": "a\n"})
	for i := range maxExcluded {
		r.put(r.dir, fmt.Sprint("data/", i), "private\n")
	}
	r.put(r.dir, "src/draft", "private\n")
	s := r.space()
	r.sh(s.Path(), "touch src/work; git add -A")
	r.equal(r.gitIn(s.Path(), "status", "--porcelain"), "A  src/work")
}

func TestWhatGitWipesOfTheUsersWorkIsNotTakenFromTheCheckout(t *testing.T) {
	for _, script := range []string{
		"git reset -q --hard", "git checkout -q HEAD -- .", "git clean -qfdx", "git clean -qfd", "git switch -qfc feature main",
		"git stash -qu; git stash drop -q", "git stash -q; git stash pop -q", "git add -A; git commit -qm all; git reset -q --hard HEAD~",
	} {
		t.Run(script, func(t *testing.T) {
			r := dirtyRepo(t)
			want := r.files(r.dir)
			want["edited file"] += "work\n"
			s := r.space()
			r.sh(s.Path(), script+"; echo work >> 'edited file'")
			seen, err := s.Measure(t.Context())
			r.must(err)
			r.equal(fmt.Sprint(seen.Counts), "{1 1 0}")
			r.must(s.History().Check(t.Context()))
			r.must(r.apply(s, Landing{}))
			r.has(want)
		})
	}
}

func TestTheAgentMayTakeBackTheUsersChangesByHand(t *testing.T) {
	r := dirtyRepo(t)
	want := maps.Clone(r.files(r.dir))
	want["edited file"] = "top\n" + strings.Repeat("line\n", 10)
	delete(want, "credentials.json")
	s := r.space()
	r.sh(s.Path(), "git show 'HEAD:edited file' > 'edited file'; rm credentials.json; git status; git add -A")
	r.must(r.apply(s, Landing{}))
	r.has(want)
}

func TestUncommittedWorkOutsideASparseConeIsNotWork(t *testing.T) {
	r := newRepo(t, map[string]string{"in/a": "a\n", "out/b": "b\n", "out/c": "c\n", "out/d": "d\n"})
	r.sh(r.dir, "git sparse-checkout set in; git rm -q --sparse out/c; mkdir -p out; echo mine > out/b; echo mine > out/new")
	s := r.space()
	r.has(r.files(s.Path()))
	seen, err := s.Measure(t.Context())
	r.must(err)
	r.equal(fmt.Sprint(seen.Paths), "[]")
}
