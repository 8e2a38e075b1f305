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

// CheckName says why a run cannot be given this name now.
func (s *Set) CheckName(name string) error {
	switch {
	case name == "":
		return nil
	case utf8.RuneCountInString(name) > maxName:
		return fmt.Errorf("the name is longer than %d characters; choose a shorter one", maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return fmt.Errorf("the name %q holds a control character; choose a plain one", name)
	case strings.HasPrefix(name, "-") || strings.TrimSpace(name) != name:
		return fmt.Errorf("the name %q begins with a dash, or has space around it; choose one that can be typed as an argument", name)
	case s.site.Store.Has(name):
		return fmt.Errorf("the name %q is the id of a run; choose another", name)
	}
	for _, namesake := range s.named(name) {
		if status, err := s.Load(namesake.ID); err == nil && !status.Run.State.Ended() {
			return fmt.Errorf("the name %q belongs to run %s, which is %s; choose another, or stop that run", name, namesake.ID, status.Run.State)
		}
	}
	return nil
}

// TakeName checks a name, and keeps everyone else from taking one until release is called.
func (s *Set) TakeName(ctx context.Context, name string) (release func(), err error) {
	lock, err := filelock.Await(ctx, filepath.Join(s.site.Paths.State, "names.lock"), filelock.Create)
	if err != nil {
		return nil, fmt.Errorf("take the name %q: %w", name, err)
	}
	if err := s.CheckName(name); err != nil {
		filelock.Release(lock)
		return nil, err
	}
	return func() { filelock.Release(lock) }, nil
}

// named returns the runs that go by a name now, from their launch or from a rename, oldest first.
func (s *Set) named(name string) []artifacts.Run {
	marks := s.site.Marks.Read()
	runs := s.site.Store.Named(name)
	marks.OverAll(runs)
	for _, id := range marks.RenamedTo(name) {
		if status, err := s.Load(id); err == nil {
			runs = append(runs, status.Run)
		}
	}
	runs = slices.DeleteFunc(runs, func(run artifacts.Run) bool { return run.Name != name })
	slices.SortFunc(runs, artifacts.CompareAge)
	return slices.CompactFunc(runs, func(a, b artifacts.Run) bool { return a.ID == b.ID })
}
