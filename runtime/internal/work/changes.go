package work

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// reviewName, in a run's directory, holds its latest review.
	reviewName   = "review.json"
	reviewFormat = 1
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

// SentReview is the comments that were sent together.
type SentReview struct {
	Sent     time.Time `json:"sent"`
	Comments []Comment `json:"comments"`
}

// storedReview is a review, and the work as it stood then.
type storedReview struct {
	Format int `json:"format"`
	SentReview
	// Tree and Paths are for a worktree. Tree is empty if that could not be read.
	Tree  string   `json:"tree,omitempty"`
	Paths []string `json:"paths,omitempty"`
	// Seq, the last event, is for a run without one.
	Seq int64 `json:"seq"`
}

// Changes is Diff with choices.
func (m *Manager) Changes(ctx context.Context, ref string, spec DiffSpec) (changes Changes, err error) {
	if spec.Context < 0 {
		return changes, fmt.Errorf("%d is no number of lines; give 1 or more", spec.Context)
	}
	status, err := Fetched(ctx, m, ref)
	if err != nil {
		return changes, err
	}
	// Only a diff since the review depends on its file, so damage there keeps nobody from the whole diff.
	review, err := m.reviewOf(status.Run.ID).load()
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
		changes.Diff, err = m.Diff(ctx, status.Run.ID)
	case spec.Against != "":
		var other artifacts.Status
		if other, err = Fetched(ctx, m, spec.Against); err == nil {
			changes.Diff, err = between(ctx, m.site.Env, other, status, lines)
		}
	case HasOwnWorktree(status):
		changes.Diff, err = m.compare(ctx, status, since, lines)
	case since != nil:
		changes.Diff, err = m.editsAfter(ctx, status, since.Seq)
	default:
		changes.Diff, err = m.editsAfter(ctx, status, 0)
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
func (m *Manager) compare(ctx context.Context, status artifacts.Status, since *storedReview, lines int) (Diff, error) {
	place := status.Run.SeenWork().Place
	look, err := worktree.NewLook(m.site.Env, place.GitDir)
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
	err = m.addIgnored(ctx, &diff, status.Run.SeenWork())
	return diff, err
}

// reviewFile is the path of the file that has a run's latest review.
type reviewFile string

func (m *Manager) reviewOf(id string) reviewFile {
	return reviewFile(filepath.Join(m.site.Store.Dir(id), reviewName))
}

// load returns nil if the run has had none.
func (f reviewFile) load() (*storedReview, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var review storedReview
	if err == nil {
		err = json.Unmarshal(data, &review)
	}
	if err == nil && review.Format != reviewFormat {
		err = fmt.Errorf("it has format %d", review.Format)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; the next review replaces it", string(f), err)
	}
	return &review, nil
}

// store replaces a run's review, or with nil removes it.
func (f reviewFile) store(review *storedReview) error {
	if review == nil {
		return os.Remove(string(f))
	}
	return durable.Save(string(f), review)
}

// sendReview notes the work as it stands, and then sends the message. In the other order, the agent
// might change the work first.
func (m *Manager) sendReview(ctx context.Context, ref, message string, comments []Comment) (artifacts.Run, error) {
	status, err := Fetched(ctx, m, ref)
	if err != nil {
		return artifacts.Run{}, err
	}
	id := status.Run.ID
	if !m.site.Store.Has(id) {
		// Another program's run has no directory of ours to note it in.
		return m.runs.SteerOrResume(ctx, ref, message)
	}
	review := &storedReview{Format: reviewFormat, SentReview: SentReview{time.Now().UTC(), comments}, Seq: status.Run.Seq}
	if HasOwnWorktree(status) {
		// Work that cannot be read may be the very thing that the comments are about, so they go all the same.
		wt := worktree.At(m.site.Env, status.Run.SeenWork().Place)
		if seen, err := wt.Measure(ctx); err == nil && wt.Versions().KeepReviewed(ctx) == nil {
			review.Tree, review.Paths = wt.Tree, seen.Paths
		}
	}
	earlier, _ := m.reviewOf(id).load() // One that is damaged is as good as none.
	if err := m.reviewOf(id).store(review); err != nil {
		return artifacts.Run{}, fmt.Errorf("record the review: %w", err)
	}
	run, err := m.runs.SteerOrResume(ctx, ref, message)
	if err != nil {
		err = errors.Join(err, m.reviewOf(id).store(earlier))
	}
	return run, err
}
