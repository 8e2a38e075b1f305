package work

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// Diff is a run's changes as they stand. Its texts are as the files have them: clean them for a terminal.
type Diff struct {
	Files   []FileDiff `json:"files"`
	Added   int        `json:"added"`
	Removed int        `json:"removed"`
	// Edits is set for a run without a worktree. Its hunks are then its edits, one after another.
	Edits bool `json:"edits,omitempty"`
	// Version is the same for two diffs of a run that are the same.
	Version string `json:"version"`
	// Text is the diff in git's format, without the content of binary files.
	Text string `json:"-"`
}

// FileChange is what happened to a file.
type FileChange string

// The changes to a file.
const (
	FileAdded    FileChange = "added"
	FileDeleted  FileChange = "deleted"
	FileModified FileChange = "modified"
	FileRenamed  FileChange = "renamed"
)

// FileDiff is the change to one file.
type FileDiff struct {
	// Path is from the top of the worktree. OldPath is set for a rename.
	Path    string     `json:"path"`
	OldPath string     `json:"old_path,omitempty"`
	Change  FileChange `json:"change"`
	// OldMode and Mode are git's, such as "100755". They are empty where there is no file, or git names none.
	OldMode string `json:"old_mode,omitempty"`
	Mode    string `json:"mode,omitempty"`
	Binary  bool   `json:"binary,omitempty"`
	// Ignored marks a file that git ignores. The totals leave it out, and an apply may.
	Ignored bool `json:"ignored,omitempty"`
	// Summary tells what the hunks do not, such as "renamed from a.go, now executable". It may be empty.
	Summary string `json:"summary,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Hunks   []Hunk `json:"hunks"`
	// Version is the same for two diffs that leave the file the same, whatever they compare it with.
	Version string `json:"version,omitempty"`
}

// Hunk is a stretch of changed lines, with those around them.
type Hunk struct {
	// Header is its "@@" line.
	Header string     `json:"header"`
	Lines  []DiffLine `json:"lines"`
}

// DiffLine is a line of a hunk.
type DiffLine struct {
	// Op is "+", "-" or " ".
	Op string `json:"op"`
	// Old and New are its numbers before and after, and 0 on the side that lacks it or if they are unknown.
	Old  int    `json:"old,omitempty"`
	New  int    `json:"new,omitempty"`
	Text string `json:"text"`
	// NoNewline marks a last line that has no line break.
	NoNewline bool `json:"no_newline,omitempty"`
}

// Diff returns a run's changes, committed or not. It reads the worktree as it is now, even while the
// run is at work. After an apply or a discard it returns what the changes were.
func (r Reviewer) Diff(ctx context.Context, ref string) (Diff, error) {
	status, err := r.manager.Fetched(ctx, ref)
	if err != nil {
		return Diff{}, err
	} else if !HasOwnWorktree(status) {
		return r.editsAfter(ctx, status, 0)
	}
	wt, seen, patch, err := r.readPatch(ctx, status, false)
	if err != nil {
		return Diff{}, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(patch))
	if err != nil {
		return Diff{}, fmt.Errorf("read the diff of run %s: %w", status.Run.Label(), err)
	}
	diff := Diff{Files: []FileDiff{}, Text: string(patch), Version: fmt.Sprint(wt.Base, wt.Tree, seen.Nested)}
	for _, file := range files {
		diff.add(describeFile(file))
	}
	diff.addNested(seen)
	if err := r.addIgnored(ctx, &diff, status.Run.SeenWork()); err != nil {
		return Diff{}, fmt.Errorf("read the ignored files of run %s: %w", status.Run.ID, err)
	}
	return diff, nil
}

func (d *Diff) addNested(seen worktree.Seen) {
	for _, name := range seen.Nested {
		if !slices.Contains(seen.Paths, name) {
			d.add(FileDiff{Path: name, Change: FileModified, Summary: "a repository with changes of its own, which cannot be applied", Hunks: []Hunk{}})
		}
	}
}

// Patch returns a run's complete patch, which git apply takes at the top of the repository. For a run
// without a worktree it is the Text of its Diff.
func (r Reviewer) Patch(ctx context.Context, ref string) ([]byte, error) {
	status, err := r.manager.Fetched(ctx, ref)
	if err != nil {
		return nil, err
	} else if !HasOwnWorktree(status) {
		diff, err := r.editsAfter(ctx, status, 0)
		return []byte(diff.Text), err
	}
	_, _, patch, err := r.readPatch(ctx, status, true)
	return patch, err
}

func (r Reviewer) readPatch(ctx context.Context, status artifacts.Status, binary bool) (wt *worktree.Worktree, seen worktree.Seen, patch []byte, err error) {
	place := status.Run.SeenWork().Place
	look, err := worktree.NewLook(r.manager.site.Env, place.GitDir)
	if err != nil {
		return nil, seen, nil, err
	}
	defer look.Close()
	wt = look.At(place)
	if seen, err = wt.Measure(ctx); err == nil {
		patch, err = wt.Patch(ctx, binary)
	}
	// The patch of a worktree that was removed stays with the run, and so outlives the repository.
	if work := status.Run.SeenWork(); err != nil && !work.State.InWorktree() && work.Patch != "" {
		if saved, missing := os.ReadFile(filepath.Join(r.manager.site.Store.Dir(status.Run.ID), filepath.Base(work.Patch))); missing == nil {
			return wt, worktree.Seen{}, saved, nil
		}
	}
	if errors.Is(err, worktree.ErrTooLarge) {
		err = fmt.Errorf("run %s: %w; look at the changes in %s", status.Run.Label(), err, wt.Path())
	} else if err != nil {
		err = fmt.Errorf("read the changes of run %s: %w", status.Run.Label(), err)
	}
	return wt, seen, patch, err
}

func (d *Diff) add(file FileDiff) {
	d.Files, d.Added, d.Removed = append(d.Files, file), d.Added+file.Added, d.Removed+file.Removed
}

func describeFile(file *gitdiff.File) FileDiff {
	described := FileDiff{Path: cmp.Or(file.NewName, file.OldName), Change: FileModified, Binary: file.IsBinary, Hunks: []Hunk{}}
	if file.OldMode != 0 {
		described.OldMode = fmt.Sprintf("%o", uint32(file.OldMode))
	}
	if mode := cmp.Or(file.NewMode, file.OldMode); mode != 0 && !file.IsDelete {
		described.Mode = fmt.Sprintf("%o", uint32(mode))
	}
	// git makes its abbreviations longer as a repository grows.
	described.Version = fmt.Sprintf("%.7s:%s", file.NewOIDPrefix, described.Mode)
	var facts []string
	switch {
	case file.IsNew:
		described.Change, facts = FileAdded, []string{"new"}
	case file.IsDelete:
		described.Change, facts = FileDeleted, []string{"deleted"}
	case file.IsRename:
		described.Change, described.OldPath, facts = FileRenamed, file.OldName, []string{"renamed from " + file.OldName}
	}
	switch mode := cmp.Or(described.Mode, described.OldMode); {
	case mode == "120000":
		facts = append(facts, "symbolic link")
	case mode == "160000":
		facts = append(facts, "submodule")
	case described.Mode == "100755" && described.OldMode != mode:
		facts = append(facts, "now executable")
	case described.Mode == "100644" && described.OldMode == "100755":
		facts = append(facts, "no longer executable")
	}
	if file.IsBinary {
		facts = append(facts, "binary")
	}
	described.Summary = strings.Join(facts, ", ")
	for _, fragment := range file.TextFragments {
		hunk := Hunk{Header: strings.TrimSpace(fragment.Header()), Lines: make([]DiffLine, len(fragment.Lines))}
		for i, line := range fragment.Lines {
			hunk.Lines[i] = DiffLine{Op: line.Op.String(), Text: strings.TrimSuffix(line.Line, "\n"), NoNewline: line.NoEOL()}
		}
		described.addHunk(hunk, int(fragment.OldPosition), int(fragment.NewPosition))
	}
	return described
}

// addHunk numbers and counts the lines of a hunk that begins at these lines. With both 0, they are unknown.
func (d *FileDiff) addHunk(hunk Hunk, before, after int) {
	step := min(1, before+after)
	for i := range hunk.Lines {
		line := &hunk.Lines[i]
		if line.Op == "+" {
			d.Added++
		} else {
			line.Old, before = before, before+step
		}
		if line.Op == "-" {
			d.Removed++
		} else {
			line.New, after = after, after+step
		}
	}
	d.Hunks = append(d.Hunks, hunk)
}

// editsAfter gathers by file what the edit and write tools of a run did after an event. After 0 come all of them.
func (r Reviewer) editsAfter(ctx context.Context, status artifacts.Status, seq int64) (Diff, error) {
	var order []string
	hunks, latest, count := map[string][]string{}, map[string]int64{}, 0
	err := r.manager.runs.Scan(ctx, status.Run, nil, func(event artifacts.Event, _ int64) bool {
		if event.ToolEnd == nil || event.Inherited || seq > 0 && event.Seq <= seq {
			return true
		}
		if path := runner.EditedFile(*event.ToolEnd, status.Launch.Cwd); path != "" {
			if hunks[path] == nil {
				order = append(order, path)
			}
			hunks[path] = append(hunks[path], strings.TrimSuffix(event.ToolEnd.Diff, "\n")+"\n")
			latest[path] = event.Seq
			count++
		}
		return true
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return Diff{}, fmt.Errorf("read the log of run %s: %w", status.Run.Label(), err)
	}
	diff := Diff{Files: []FileDiff{}, Edits: true, Version: fmt.Sprint(count)}
	var text strings.Builder
	for _, path := range order {
		joined := strings.Join(hunks[path], "")
		fmt.Fprintf(&text, "--- a/%s\n+++ b/%[1]s\n%s", path, joined)
		file := describeEdits(path, joined)
		file.Version = fmt.Sprint(latest[path])
		diff.add(file)
	}
	diff.Text = text.String()
	return diff, nil
}

// describeEdits reads hunks leniently, since a tool may have cut them or left out their numbers.
func describeEdits(path, hunks string) FileDiff {
	file := FileDiff{Path: path, Change: FileModified, Hunks: []Hunk{}}
	for _, text := range strings.Split("\n"+hunks, "\n@@")[1:] {
		header, body, _ := strings.Cut(text, "\n")
		hunk := Hunk{Header: "@@" + header}
		for line := range strings.SplitSeq(body, "\n") {
			if line != "" && strings.ContainsAny(line[:1], "+- ") {
				hunk.Lines = append(hunk.Lines, DiffLine{Op: line[:1], Text: line[1:]})
			}
		}
		var before, after int
		if sides := strings.Fields(header); len(sides) >= 2 {
			_, _ = fmt.Sscanf(sides[0], "-%d", &before) // Without numbers, they stay unknown.
			_, _ = fmt.Sscanf(sides[1], "+%d", &after)
		}
		file.addHunk(hunk, before, after)
	}
	return file
}
