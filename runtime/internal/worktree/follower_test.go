package worktree

import (
	"strings"
	"testing"
)

func TestAFileThatKeepsGrowingIsCountedButNotStored(t *testing.T) {
	r := newRepo(t, map[string]string{"a.txt": "a\n"})
	w := r.space()
	follower := Follower{spent: storeAllowance}
	measure := func(lines int) {
		r.put(w.Path(), "trace", strings.Repeat("a line\n", lines))
		seen, err := follower.Measure(t.Context(), w)
		r.must(err)
		if seen.Added != lines {
			t.Fatalf("it counts %d of %d lines", seen.Added, lines)
		}
	}
	measure(smallChange)
	objects, tree := r.git("count-objects"), w.Tree
	measure(2 * smallChange)
	measure(3 * smallChange)
	r.equal(r.git("count-objects"), objects)
	r.equal(w.Tree, tree)
	measure(1)
	r.equal(r.git("show", w.Tree+":trace"), "a line")
}
