package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

const (
	// reviewName, in a run's directory, holds its latest review.
	reviewName   = "review.json"
	reviewFormat = 1
)

// Reviewer shows what runs have changed, and sends them comments on that. It changes no work.
type Reviewer struct{ manager *Manager }

// Reviewer returns the reviewer of this fleet's runs.
func (m *Manager) Reviewer() Reviewer { return Reviewer{m} }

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

// reviewFile is the path of the file that has a run's latest review.
type reviewFile string

func (r Reviewer) reviewOf(id string) reviewFile {
	return reviewFile(filepath.Join(r.manager.site.Store.Dir(id), reviewName))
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

// Review sends comments to a run as one message. A run at rest is resumed with it.
func (r Reviewer) Review(ctx context.Context, ref string, comments []Comment) (artifacts.Run, error) {
	if len(comments) == 0 {
		return artifacts.Run{}, errors.New("there are no comments to send; put one on a line first")
	}
	var text strings.Builder
	text.WriteString("Here are review comments on your changes. Deal with each of them.")
	for _, comment := range comments {
		remark, err := runs.CheckText("comment", comment.Text)
		if err != nil {
			return artifacts.Run{}, err
		}
		fmt.Fprintf(&text, "\n\n%s", comment.Path)
		if line := comment.Line; line.New > 0 {
			fmt.Fprintf(&text, ":%d", line.New)
		} else if line.Old > 0 {
			fmt.Fprintf(&text, ":%d (a line that you removed)", line.Old)
		}
		if code := comment.Line.Text; code != "" {
			fmt.Fprintf(&text, "\n> %.1000s", code)
		}
		fmt.Fprintf(&text, "\n%s", remark)
	}
	return r.sendReview(ctx, ref, text.String(), comments)
}

// sendReview notes the work as it stands, and then sends the message. In the other order, the agent
// might change the work first.
func (r Reviewer) sendReview(ctx context.Context, ref, message string, comments []Comment) (artifacts.Run, error) {
	status, err := r.manager.Fetched(ctx, ref)
	if err != nil {
		return artifacts.Run{}, err
	}
	id := status.Run.ID
	if !r.manager.site.Store.Has(id) {
		// Another program's run has no directory of ours to note it in.
		return r.manager.runs.SteerOrResume(ctx, ref, message)
	}
	review := &storedReview{Format: reviewFormat, SentReview: SentReview{time.Now().UTC(), comments}, Seq: status.Run.Seq}
	if HasOwnWorktree(status) {
		// Work that cannot be read may be the very thing that the comments are about, so they go all the same.
		wt := worktree.At(r.manager.site.Env, status.Run.SeenWork().Place)
		if seen, err := wt.Measure(ctx); err == nil && wt.Versions().KeepReviewed(ctx) == nil {
			review.Tree, review.Paths = wt.Tree, seen.Paths
		}
	}
	earlier, _ := r.reviewOf(id).load() // One that is damaged is as good as none.
	if err := r.reviewOf(id).store(review); err != nil {
		return artifacts.Run{}, fmt.Errorf("record the review: %w", err)
	}
	run, err := r.manager.runs.SteerOrResume(ctx, ref, message)
	if err != nil {
		err = errors.Join(err, r.reviewOf(id).store(earlier))
	}
	return run, err
}
