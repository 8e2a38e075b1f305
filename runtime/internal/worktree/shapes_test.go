package worktree

import (
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// shape is what sets a repository apart from a plain one.
type shape struct{ sparse, partial, submodule, filter, ignored, operation bool }

// drawShape gives each trait to a third of the seeds, and any six seeds in a row have them all.
func drawShape(seed uint64) (s shape) {
	random := rand.New(rand.NewPCG(seed, 7))
	for i, trait := range []*bool{&s.sparse, &s.partial, &s.submodule, &s.filter, &s.ignored, &s.operation} {
		*trait = random.IntN(3) == 0 || seed%6 == uint64(i)
	}
	s.sparse = s.sparse || s.partial
	return s
}

// give makes a new repository one of this shape.
func (s shape) give(r *repo) {
	for _, name := range []string{"far/edited", "far/gone", "far/kept"} {
		r.put(r.dir, name, "old\n")
	}
	r.put(r.dir, ".gitignore", "plans/\nnode_modules/\n")
	r.git("add", "--all")
	r.git("commit", "--quiet", "--message=shape")
	if s.partial {
		origin := filepath.Join(r.home, "origin")
		r.git("config", "uploadpack.allowFilter", "true")
		r.must(os.Rename(r.dir, origin))
		r.gitIn(r.home, "clone", "--quiet", "--filter=blob:none", "--sparse", (&url.URL{Scheme: "file", Path: origin}).String(), r.dir)
		defer func() { r.must(os.RemoveAll(origin)) }() // From then on, a fetch fails.
	}
	if s.sparse {
		r.git("sparse-checkout", "set", "agent", "user", "plans", "lib")
	}
	if s.filter {
		r.git("config", "filter.rot.clean", "tr a-z n-za-m")
		r.git("config", "filter.rot.smudge", "tr a-z n-za-m")
		r.put(r.dir, ".gitattributes", "*.rot filter=rot\n")
		r.put(r.dir, "secret.rot", "before\n")
	}
	if s.submodule {
		library := filepath.Join(r.home, "library")
		r.put(library, "lib.txt", "lib\n")
		r.gitIn(library, "init", "--quiet")
		r.gitIn(library, "add", "--all")
		r.gitIn(library, "commit", "--quiet", "--message=lib")
		r.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library, "lib")
	}
	r.git("add", "--all")
	r.git("commit", "--quiet", "--allow-empty", "--message=traits")
}

// workIn does in a worktree what only this shape allows.
func (s shape) workIn(r *repo, w *Worktree, random *rand.Rand) {
	if s.sparse && !s.partial {
		r.put(w.Path(), "far/edited", "new\n")
	}
	if s.filter {
		r.put(w.Path(), "secret.rot", "after\n")
	}
	if s.ignored {
		for _, name := range oddNames() {
			r.put(w.Path(), "plans/"+name, randomText(random))
		}
		r.put(w.Path(), "node_modules/left/pad.js", "built\n")
	}
}

// checkRefusals brings about each case in which this shape cannot take the work whole, and then ends it.
func (s shape) checkRefusals(r *repo, w *Worktree) {
	r.t.Helper()
	refused := func(reason string) {
		r.t.Helper()
		before := r.files(r.dir)
		if err := r.apply(w, Landing{}); err == nil || !strings.Contains(err.Error(), reason) {
			r.t.Fatalf("got %v, want a refusal for %s", err, reason)
		}
		r.has(before)
	}
	if s.operation {
		r.must(os.RemoveAll(filepath.Join(r.dir, ".git", "hooks"))) // git bisect runs them whatever core.hooksPath says.
		r.git("bisect", "start")
		refused("bisect")
		r.git("bisect", "reset")
	}
	if s.sparse && !s.partial {
		r.gitIn(w.Path(), "rm", "--quiet", "--sparse", "far/gone")
		refused("far/gone")
		r.gitIn(w.Path(), "reset", "--quiet", "--", "far/gone")
	}
	if s.submodule {
		lib := filepath.Join(w.Path(), "lib")
		r.gitIn(lib, "branch", "fix", r.gitIn(lib, "commit-tree", "-m", "fix", "-p", "HEAD", "HEAD^{tree}"))
		seen, err := w.Measure(r.t.Context())
		r.must(err)
		r.equal(strings.Join(seen.Nested, " "), "lib")
		r.gitIn(lib, "branch", "--quiet", "-D", "fix")
	}
}
