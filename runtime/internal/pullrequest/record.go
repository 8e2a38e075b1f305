package pullrequest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/durable"
	"github.com/agent-muster/muster/runtime/internal/github"
	"github.com/agent-muster/muster/runtime/internal/marks"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// The files in a run's directory.
const (
	recordFile = "pull-request.json"
	recordLock = "pull-request.lock"
	followLock = "follow.lock"
)

// record is all that muster remembers of a run's branch and pull request. It is apart from the run's log,
// which only the runner may append to while the agent is at a fix.
type record struct {
	Format int `json:"format"`
	// Branch is the one on the remote, and Base the one that it is for.
	Branch string `json:"branch,omitempty"`
	Base   string `json:"base,omitempty"`
	// Pushed is the latest push. Pushing is one that was begun, so that its commits are known as muster's after a kill.
	Pushed  version `json:"pushed,omitzero"`
	Pushing version `json:"pushing,omitzero"`
	// Replaced is what the branch was at before. GitHub may go on showing that for a moment.
	Replaced string `json:"replaced,omitempty"`
	// Shared is set once someone else has moved the branch. From then on it is only added to.
	Shared bool `json:"shared,omitempty"`
	// Earlier counts the run's pull requests that were merged before this one. Merged is the part of the work that the last one took.
	Earlier int               `json:"earlier,omitempty"`
	Merged  worktree.Revision `json:"merged,omitzero"`

	Repo github.Repo           `json:"repo,omitzero"`
	Pull artifacts.PullRequest `json:"pull_request,omitzero"`
	// Answers has the agent's answer at each push.
	Answers []string `json:"answers,omitempty"`
	// Title is the one that muster last made from the task. If the pull request has another, a person chose it.
	Title string `json:"title,omitempty"`
	// Merge is set once the pull request is merged.
	Merge merge `json:"merge,omitzero"`

	// Handled has the keys of the checks and comments that were sent to the agent, or left out.
	Handled []string `json:"handled,omitempty"`
	// Reviewers says of those who gave a verdict whether it counts.
	Reviewers map[string]bool `json:"reviewers,omitempty"`
	// Looked is when GitHub was last asked, and Quiet how often in a row it had no news.
	Looked time.Time `json:"looked,omitzero"`
	Quiet  int       `json:"quiet,omitempty"`
	// LimitedUntil is the end of a rate limit.
	LimitedUntil time.Time `json:"limited_until,omitzero"`
}

// merge is how a pull request was merged.
type merge struct {
	// Head is the commit that its branch was at, and Commit the one that it became on the base.
	Head   string `json:"head"`
	Commit string `json:"commit"`
	// Outcome says what became of the run's work. It is empty until that is decided.
	Outcome string `json:"outcome,omitempty"`
	Landed  bool   `json:"landed,omitempty"`
}

// lockedRecord is a run's record, whose lock the caller has.
type lockedRecord struct {
	record
	site runner.Site
	// run is as it was when the lock was taken.
	run  artifacts.Run
	lock *os.File
}

// open waits for the record of the run that has the work. The caller closes it.
func (p *Publisher) open(ctx context.Context, ref string) (*lockedRecord, error) {
	status, err := p.work.Host(ref)
	if err != nil {
		return nil, err
	} else if status.Run.SeenWork().State == "" {
		return nil, fmt.Errorf("run %s has no worktree, so its changes cannot be told from yours; launch with --worktree for a pull request", status.Run.Label())
	}
	dir := p.site.Store.Dir(status.Run.ID)
	lock, err := filelock.Await(ctx, filepath.Join(dir, recordLock), filelock.Create)
	if err != nil {
		return nil, err
	}
	r := &lockedRecord{site: p.site, lock: lock}
	if r.record, err = readRecord(dir); err == nil {
		r.run, err = p.runs.Get(status.Run.ID)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// openPull is open for a run that must have a pull request.
func (p *Publisher) openPull(ctx context.Context, ref string) (*lockedRecord, error) {
	r, err := p.open(ctx, ref)
	if err == nil && r.Pull.Number == 0 {
		r.close()
		return nil, fmt.Errorf("run %s has no pull request; to open one: muster pr %s", r.run.Label(), r.run.ID)
	}
	return r, err
}

func (r *lockedRecord) close() { filelock.Release(r.lock) }

func readRecord(dir string) (record, error) {
	path := filepath.Join(dir, recordFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record{Format: artifacts.Format}, nil
	}
	var read record
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil {
		return read, fmt.Errorf("read %s: %w; delete it, and push to another branch with muster pr --branch", path, err)
	} else if read.Format != artifacts.Format {
		return read, fmt.Errorf("%s was written by another version of muster; upgrade to use it", path)
	}
	return read, nil
}

// save puts the record on the disk, and shows the pull request on the run.
func (r *lockedRecord) save() error {
	if err := durable.Save(filepath.Join(r.site.Store.Dir(r.run.ID), recordFile), r.record); err != nil {
		return artifacts.WriteError("keep the pull request of run "+r.run.Label(), err)
	}
	// A mark is about one state of its run, so it is changed for the run as it is now.
	status, err := r.site.Store.Load(r.run.ID)
	if err != nil {
		return err
	}
	return r.site.Marks.Change([]artifacts.Run{status.Run}, func(mark *marks.Mark) { mark.PullRequest = r.Pull })
}

func (r *lockedRecord) client() github.Client { return github.New(r.site.Env, r.Repo) }
