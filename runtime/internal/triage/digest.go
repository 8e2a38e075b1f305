package triage

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/cost"
	"github.com/agent-muster/muster/runtime/internal/work"
)

// firstLook is how far back a digest goes for someone who has never looked.
const firstLook = 24 * time.Hour

// DigestSpec says what a digest covers.
type DigestSpec struct {
	// Since is its start. Zero is the last look, or a day ago if there was none.
	Since time.Time
	// Warn, if set, is told of what could not be read or compared.
	Warn func(string)
}

// Digest is what has happened since some time, and what waits now. Its lists are oldest first, and leave out archived runs.
type Digest struct {
	Since time.Time `json:"since"`
	// NeedsYou and ToReview hold all that waits, however long it has. No run is in both.
	NeedsYou []artifacts.Run `json:"needs_you"`
	ToReview []artifacts.Run `json:"to_review"`
	// Landed are the runs whose work has reached the checkout or a branch since.
	Landed []artifacts.Run `json:"landed"`
	// Running are the top-level runs that go on without a person: at work, queued, waiting for a usage limit, or landing.
	Running []artifacts.Run `json:"running"`
	// Ended are the top-level runs that have ended since, whether or not they are in another list.
	Ended []artifacts.Run `json:"ended"`
	// CostUSD is what muster's own runs have spent since.
	CostUSD float64 `json:"cost_usd"`
}

// Digest sums up the fleet. It does not count as a look.
func (d *Desk) Digest(ctx context.Context, spec DigestSpec) (Digest, error) {
	since := d.start(spec)
	listed, err := d.runs.Where(func(run artifacts.Run) bool {
		waits := !run.AtRest() || run.Needs() != "" || run.HasUnappliedWork()
		return !run.Archived && (waits || run.Changed.After(since) || d.landedSince(run, since))
	}, spec.Warn)
	if err != nil {
		return Digest{}, err
	}
	d.compareWork(ctx, listed, spec.Warn)
	pick := func(keep func(artifacts.Run) bool) []artifacts.Run {
		return slices.DeleteFunc(append([]artifacts.Run{}, listed...), func(run artifacts.Run) bool { return !keep(run) })
	}
	// Until a top-level run comes to rest, it may take its children's work itself.
	atWork := map[string]bool{}
	for _, run := range listed {
		atWork[run.ID] = run.Parent == "" && !run.AtRest()
	}
	toReview := func(run artifacts.Run) bool {
		return run.AwaitsReview() && !slices.ContainsFunc(run.Ancestors, func(id string) bool { return atWork[id] })
	}
	digest := Digest{
		Since:    since,
		NeedsYou: pick(func(run artifacts.Run) bool { return run.Needs() != "" }),
		ToReview: pick(toReview),
		Landed:   pick(func(run artifacts.Run) bool { return d.landedSince(run, since) }),
		Running: pick(func(run artifacts.Run) bool {
			return run.Parent == "" && (!run.AtRest() || run.Landing.State.Open()) && run.Needs() == ""
		}),
		Ended: pick(func(run artifacts.Run) bool { return run.Parent == "" && run.State.Ended() && run.Changed.After(since) }),
	}
	cost.FetchLedgers(ctx, d.site)
	for spend, err := range d.site.Store.Spending(since) {
		if err != nil {
			return Digest{}, err
		}
		if spend.CostUSD != nil && spend.Time.After(since) {
			digest.CostUSD += *spend.CostUSD
		}
	}
	return digest, nil
}

func (d *Desk) start(spec DigestSpec) time.Time {
	if !spec.Since.IsZero() {
		return spec.Since
	}
	// A look in the future was made before the clock was set back.
	if looked := d.site.Marks.LastLook(); !looked.IsZero() && looked.Before(time.Now()) {
		return looked
	}
	return time.Now().Add(-firstLook)
}

// compareWork finds the work that conflicts or was merged by hand, and brings its runs up to date, in place.
func (d *Desk) compareWork(ctx context.Context, listed []artifacts.Run, warn func(string)) {
	if _, err := d.Overlaps(ctx, d.work.OverlapFinder(), listed, work.NoRun); err != nil && warn != nil {
		warn("not all changes could be compared: " + err.Error())
	}
	for i, run := range listed {
		if !run.SeenWork().State.InWorktree() {
			continue
		}
		if status, err := d.runs.Load(run.ID); err == nil {
			listed[i] = status.Run
		}
	}
}

// landedSince goes by the run's last event, which is the one that recorded where its work went. It reads
// the run only if its log was written to since.
func (d *Desk) landedSince(run artifacts.Run, since time.Time) bool {
	work := run.SeenWork()
	if work.Files == 0 || work.State != artifacts.WorkApplied && work.State != artifacts.WorkMerged {
		return false
	}
	// A file's time comes from a coarser clock than an event's.
	info, err := os.Stat(filepath.Join(d.site.Store.Dir(run.ID), "events.jsonl"))
	if err != nil || info.ModTime().Before(since.Add(-time.Second)) {
		return false
	}
	status, err := d.runs.Load(run.ID)
	return err == nil && status.LastEvent.After(since)
}
