package work

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	usualContext = 3
	// maxContext is more lines than a patch within its limit has, and few enough for git's arithmetic.
	maxContext = 1 << 26
)

// DiffSpec says which changes to show, and how.
type DiffSpec struct {
	// SinceReview leaves out what was there when comments were last sent.
	SinceReview bool
	// Against names another run, whose files the diff starts from.
	Against string
	// Context is how many unchanged lines stand around a change. 0 is the usual 3. A run without a worktree has what its tools gave.
	Context int
}

// Changes is a diff, with what a reviewer needs beside it.
type Changes struct {
	Diff
	// Folder is where the paths start. It is empty if the changed files are not on disk.
	Folder string `json:"folder,omitempty"`
	// Review is the latest, or nil if no comments were ever sent.
	Review *SentReview `json:"review,omitempty"`
}

// Changes is Diff with choices.
func (r Reviewer) Changes(ctx context.Context, ref string, spec DiffSpec) (changes Changes, err error) {
	if spec.Context < 0 {
		return changes, fmt.Errorf("%d is no number of lines; give 1 or more", spec.Context)
	}
	status, err := r.manager.Fetched(ctx, ref)
	if err != nil {
		return changes, err
	}
	// Only a diff since the review depends on its file, so damage there keeps nobody from the whole diff.
	review, err := r.reviewOf(status.Run.ID).load()
	var since *storedReview
	switch {
	case !spec.SinceReview:
	case err != nil:
		return changes, err
	case review == nil:
		return changes, fmt.Errorf("there is no review of run %s to compare with; send it comments first", status.Run.ID)
	default:
		since = review
	}
	if review != nil {
		changes.Review = &review.SentReview
	}
	changes.Folder = folderOfChanges(status)
	lines := min(cmp.Or(spec.Context, usualContext), maxContext)
	switch {
	case spec == DiffSpec{}:
		changes.Diff, err = r.Diff(ctx, status.Run.ID)
	case spec.Against != "":
		var other artifacts.Status
		if other, err = r.manager.Fetched(ctx, spec.Against); err == nil {
			changes.Diff, err = between(ctx, r.manager.site.Env, other, status, lines)
		}
	case HasOwnWorktree(status):
		changes.Diff, err = r.compare(ctx, status, since, lines)
	case since != nil:
		changes.Diff, err = r.editsAfter(ctx, status, since.Seq)
	default:
		changes.Diff, err = r.editsAfter(ctx, status, 0)
	}
	return changes, err
}

func folderOfChanges(status artifacts.Status) string {
	work := status.Run.SeenWork()
	switch wt := worktree.At(nil, work.Place); {
	case !HasOwnWorktree(status):
		return status.Launch.Cwd
	case wt.HasFolder():
		return wt.Path()
	case work.State == artifacts.WorkApplied:
		return wt.Checkout
	default:
		return ""
	}
}

// compare reads a worktree against its base, or against a review if there is one.
func (r Reviewer) compare(ctx context.Context, status artifacts.Status, since *storedReview, lines int) (Diff, error) {
	place := status.Run.SeenWork().Place
	look, err := worktree.NewLook(r.manager.site.Env, place.GitDir)
	if err != nil {
		return Diff{}, err
	}
	defer look.Close()
	wt := look.At(place)
	from := wt.Base
	if since != nil {
		from = since.Tree
	}
	if from == "" {
		return Diff{}, fmt.Errorf("the work of run %s could not be read when it was reviewed; look at its whole diff", status.Run.ID)
	}
	seen, err := wt.Measure(ctx)
	var patch []byte
	if err == nil {
		patch, err = wt.PatchFrom(ctx, from, lines)
	}
	var files []*gitdiff.File
	if err == nil {
		files, _, err = gitdiff.Parse(bytes.NewReader(patch))
	}
	if err != nil {
		return Diff{}, fmt.Errorf("read the changes of run %s: %w", status.Run.ID, err)
	}
	paths := seen.Paths
	if since != nil {
		paths = slices.Concat(paths, since.Paths)
	}
	own := map[string]bool{}
	for _, path := range paths {
		own[path] = true
	}
	diff := Diff{Files: []FileDiff{}, Version: fmt.Sprint(from, wt.Tree, seen.Nested, lines)}
	var text strings.Builder
	for _, file := range files {
		// What a merge of the checkout has brought since the review is not the run's doing.
		if own[file.NewName] || own[file.OldName] {
			diff.add(describeFile(file))
			text.WriteString(file.String())
		}
	}
	diff.addNested(seen)
	diff.Text = text.String()
	err = r.addIgnored(ctx, &diff, status.Run.SeenWork())
	return diff, err
}
