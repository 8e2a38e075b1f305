package artifacts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// childrenDir, in a run's directory, has an empty file for each child. It is made before the child,
// so that no crash leaves a child that its parent cannot find.
const childrenDir = "children"

func (s *Store) markChild(parent, id string) error {
	folder := filepath.Join(s.Dir(parent), childrenDir)
	err := os.Mkdir(folder, dirMode)
	if err == nil || errors.Is(err, os.ErrExist) {
		err = os.WriteFile(filepath.Join(folder, id), nil, fileMode)
	}
	if err != nil {
		return fmt.Errorf("add a child to run %s: %w", parent, err)
	}
	return nil
}

// Children returns the statuses of a run's children, oldest first.
func (s *Store) Children(id string) []Status {
	entries, _ := os.ReadDir(filepath.Join(s.Dir(id), childrenDir)) // Most runs have none.
	var children []Status
	for _, entry := range entries {
		if child, err := s.Load(entry.Name()); err == nil && child.Run.Parent == id {
			children = append(children, child)
		}
	}
	slices.SortFunc(children, func(a, b Status) int { return CompareAge(a.Run, b.Run) })
	return children
}

// Descendants returns the statuses of all the runs below a run, each after its parent.
func (s *Store) Descendants(id string) []Status {
	all := s.Children(id)
	for i := 0; i < len(all); i++ {
		if all[i].Launch.HasChildren() {
			all = append(all, s.Children(all[i].Run.ID)...)
		}
	}
	return all
}

// HasChildren reports whether a run of this launch may launch others.
func (l Launch) HasChildren() bool { return l.Driver == DriverWorkflow || l.Agent.Nested }

// Parent is the id of the run that launched this one, or empty.
func (l Launch) Parent() string {
	if len(l.Ancestors) == 0 {
		return ""
	}
	return l.Ancestors[len(l.Ancestors)-1]
}
