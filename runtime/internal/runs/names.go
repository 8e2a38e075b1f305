package runs

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
)

// maxName is the longest name of a run, in characters.
const maxName = 100

// Names is the names that runs go by. No two runs that have not ended may share one.
type Names struct{ set *Set }

// Names returns the names of the runs.
func (s *Set) Names() Names { return Names{s} }

// Check says why a run cannot be given this name now.
func (n Names) Check(name string) error {
	switch {
	case name == "":
		return nil
	case utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("the name is longer than %d characters; choose a shorter one", maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return fmt.Errorf("the name %q holds a control character; choose a plain one", name)
	case strings.HasPrefix(name, "-") || strings.TrimSpace(name) != name:
		return fmt.Errorf("the name %q begins with a dash, or has space around it; choose one that can be typed as an argument", name)
	case n.set.site.Store.Has(name):
		return fmt.Errorf("the name %q is the id of a run; choose another", name)
	}
	for _, namesake := range n.holders(name) {
		if status, err := n.set.Load(namesake.ID); err == nil && !status.Run.State.Ended() {
			return fmt.Errorf("the name %q belongs to run %s, which is %s; choose another, or stop that run", name, namesake.ID, status.Run.State)
		}
	}
	return nil
}

// Take checks a name, and keeps everyone else from taking one until release is called.
func (n Names) Take(ctx context.Context, name string) (release func(), err error) {
	lock, err := filelock.Await(ctx, filepath.Join(n.set.site.Paths.State, "names.lock"), filelock.Create)
	if err != nil {
		return nil, fmt.Errorf("take the name %q: %w", name, err)
	}
	if err := n.Check(name); err != nil {
		filelock.Release(lock)
		return nil, err
	}
	return func() { filelock.Release(lock) }, nil
}

// holders returns the runs that go by a name now, from their launch or from a rename, oldest first.
func (n Names) holders(name string) []artifacts.Run {
	marks := n.set.site.Marks.Read()
	runs := append(n.set.site.Store.Named(name), n.set.grid.named(name)...)
	marks.OverAll(runs)
	for _, id := range marks.RenamedTo(name) {
		if status, err := n.set.Load(id); err == nil {
			runs = append(runs, status.Run)
		}
	}
	runs = slices.DeleteFunc(runs, func(run artifacts.Run) bool { return run.Name != name })
	slices.SortFunc(runs, artifacts.CompareAge)
	return slices.CompactFunc(runs, func(a, b artifacts.Run) bool { return a.ID == b.ID })
}

// pick returns the id that a name means, of the runs that go by it.
func (n Names) pick(named []artifacts.Run) (string, error) {
	if len(named) == 1 {
		return named[0].ID, nil
	}
	var open []string
	for _, run := range named {
		if run.State.Ended() {
			continue
		}
		// The index learns of an end only when the runner lets go, and the name is free before that.
		if status, err := n.set.Load(run.ID); err != nil || !status.Run.State.Ended() {
			open = append(open, run.ID)
		}
	}
	switch len(open) {
	case 0:
		return named[len(named)-1].ID, nil
	case 1:
		return open[0], nil
	}
	return "", fmt.Errorf("%q is ambiguous: it is the name of %s, which have not ended; give one of those ids", named[0].Name, strings.Join(open, " and "))
}
