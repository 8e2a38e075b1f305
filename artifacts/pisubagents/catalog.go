package pisubagents

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/artifacts"
)

// kind says where a run lives, and so what can be done to it.
type kind int

const (
	single      kind = iota // an agent with a runner and a folder of its own
	workflow                // a script inside the user's pi
	hostedChild             // a workflow's child with no folder: it runs inside that pi, or is about to get one
	chain                   // several steps in one runner
	chainStep
)

// entry is a run's place among the folders and among the other runs.
type entry struct {
	id     string
	kind   kind
	folder *folder
	// index is that of the run's step, or noStep.
	index             int
	parent, key, lane string
	ancestors         []string
}

// catalog is the runs under a root, as of its last scan.
type catalog struct {
	root    string
	found   bool
	folders map[string]*folder
	entries []entry
	// requestFiles holds the request files of the channels, which are those that a live run may use.
	requestFiles []requestFile
	channels     []string
}

func newCatalog(root string) *catalog { return &catalog{root: root, folders: map[string]*folder{}} }

func everyFolder(*folder) bool { return true }

// scan lists the folders, and refreshes those that stale picks.
func (c *catalog) scan(stale func(*folder) bool) error {
	dirs, err := c.runDirs()
	folders := make(map[string]*folder, len(dirs))
	for _, dir := range dirs {
		id := filepath.Base(dir)
		if !validID(id) || folders[id] != nil {
			continue
		}
		if folders[id] = c.folders[id]; folders[id] == nil || folders[id].dir != dir {
			folders[id] = newFolder(dir)
		}
	}
	changed := !maps.Equal(folders, c.folders)
	c.folders = folders
	for _, folder := range folders {
		if folder.unsettled() || stale(folder) {
			folder.refresh()
			changed = true
		}
	}
	c.readChannels()
	if len(c.requestFiles) > 0 {
		// A request's call is logged before its file is written, but maybe after the log was read.
		for _, folder := range folders {
			if folder.unsettled() {
				folder.refresh()
			}
		}
	}
	if changed {
		c.link()
	}
	return err
}

func (c *catalog) runDirs() (dirs []string, err error) {
	if c.found, err = checkRoot(c.root); !c.found {
		return nil, err
	}
	if dirs, err = subfolders(filepath.Join(c.root, runsDir)); err != nil {
		return nil, fmt.Errorf("list the runs of pi-subagents: %w", err)
	}
	groups, _ := subfolders(filepath.Join(c.root, nestedDir)) // Their parents are still worth listing.
	for _, group := range groups {
		nested, _ := subfolders(group) // It was pruned a moment ago.
		dirs = append(dirs, nested...)
	}
	return dirs, nil
}

// link lists the runs of all the folders, and finds each one's parent.
func (c *catalog) link() {
	c.entries = c.entries[:0]
	listed := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(c.folders)) {
		for _, e := range c.entriesOf(c.folders[id]) {
			if !listed[e.id] {
				listed[e.id], c.entries = true, append(c.entries, e)
			}
		}
	}
	bySession := map[string][]entry{}
	for _, e := range c.entries {
		if file := e.folder.status.step(e.index).SessionFile; file != "" {
			bySession[file] = append(bySession[file], e)
		}
	}
	for i := range c.entries {
		e := &c.entries[i]
		if e.parent == "" && e.folder.status.IsNested {
			e.parent = launcher(bySession[e.folder.status.SessionID], e.folder)
		}
		if parent := c.folders[e.parent]; parent != nil && e.key != "" {
			e.lane = parent.status.laneOf(e.key)
		}
	}
	c.traceAncestors()
}

// traceAncestors also drops a parent that is not listed, and one that damaged files have put in a circle.
func (c *catalog) traceAncestors() {
	parents := make(map[string]string, len(c.entries))
	for _, e := range c.entries {
		parents[e.id] = e.parent
	}
	for i := range c.entries {
		e := &c.entries[i]
		for id := e.parent; !slices.Contains(e.ancestors, id); id = parents[id] {
			if _, listed := parents[id]; !listed {
				break
			}
			e.ancestors = append(e.ancestors, id)
		}
		slices.Reverse(e.ancestors)
		if len(e.ancestors) == 0 || slices.Contains(e.ancestors, e.id) {
			e.parent, e.ancestors, parents[e.id] = "", nil, ""
		}
	}
}

func (c *catalog) entriesOf(f *folder) []entry {
	if f.state == "" {
		return nil
	}
	own := entry{id: f.id, folder: f, key: f.status.WorkflowKey}
	if parent := f.status.ParentWorkflowRunID; validID(parent) {
		own.parent = parent
	}
	childKind := hostedChild
	switch {
	case f.state == artifacts.Unreadable:
		return []entry{own}
	case f.status.Mode == modeWorkflow:
		own.kind, own.index = workflow, noStep
	case f.status.isChain():
		own.kind, own.index, childKind = chain, noStep, chainStep
	default:
		return []entry{own}
	}
	entries := []entry{own}
	for index, step := range f.status.Steps {
		child := entry{id: stepID(f.id, index), kind: childKind, folder: f, index: index, parent: f.id, key: step.WorkflowKey}
		switch home := c.folders[step.RunID]; {
		case childKind == chainStep:
		case home != nil && home.state != "":
			continue // The step lags behind the child's own folder.
		case validID(step.RunID):
			child.id = step.RunID
		case stateOf(step.Status).Live():
			continue // It is about to get its id.
		}
		entries = append(entries, child)
	}
	return entries
}

// launcher picks, among the runs that share a session, the one that launched a nested run. A resumed
// run shares the session of the one before it, so that is the last to start before the nested one.
func launcher(candidates []entry, nested *folder) string {
	var id string
	var latest millis
	for _, e := range candidates {
		if started := e.folder.status.StartedAt; started >= latest && started < nested.status.StartedAt {
			id, latest = e.id, started
		}
	}
	return id
}
