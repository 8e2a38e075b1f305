package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

const (
	// clientWait ends before the minute after which most MCP clients give a call up.
	clientWait = 45 * time.Second
	// lookEvery is how often a wait looks whether its agent was steered, and progressEvery how often it tells how it stands.
	lookEvery     = 500 * time.Millisecond
	progressEvery = 5 * time.Second
	// maxAnswers is how many runs share one result, so that each answer has room to be of use.
	maxAnswers = 8
)

// usualWait is 0, which is no limit, for a built-in agent: each wait that ends costs a model call, and a
// child may wait all night for a person.
func (s *Supervisor) usualWait() time.Duration {
	if s.parent != nil {
		return 0
	}
	return clientWait
}

type waitArgs struct {
	IDs     []string `json:"ids"`
	All     bool     `json:"all"`
	Timeout seconds  `json:"timeout"`
}

// waitReport is the result of a wait.
type waitReport struct {
	Runs     []runReport         `json:"runs"`
	Requests []artifacts.Request `json:"requests"`
	TimedOut bool                `json:"timed_out"`
	// Pending has the ids of the runs that are still at work, or whose results did not fit.
	Pending []string `json:"pending"`
	Notes   []string `json:"notes,omitempty"`
}

// waitCall is one call of wait.
type waitCall struct {
	*Supervisor
	ids []string
	// named is set if the agent named the runs. It then gets their results even if it has had them.
	named, all bool
	// tracker has the runs of ids, and their descendants.
	tracker           *runs.Tracker
	timedOut, steered bool
}

func (s *Supervisor) wait(ctx context.Context, call toolCall[waitArgs]) (string, error) {
	w, err := s.newWaitCall(call.args)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.tracker, err = s.fleet.Runs.Watcher().TrackTrees(ctx, w.ids, nil)
	if err != nil {
		return "", err
	}
	limited := ctx
	if limit := cmp.Or(time.Duration(call.args.Timeout), s.usualWait()); limit > 0 {
		var stop context.CancelFunc
		limited, stop = context.WithTimeout(ctx, limit)
		defer stop()
	}
	block := func() { w.timedOut = w.block(limited, call.progress) != nil }
	// The news is claimed last, so that a wait which is cut loses none, and two at once share none.
	for ctx.Err() == nil {
		if result, over := w.claim(); over {
			return result, nil
		} else if s.parent == nil {
			block()
		} else if err := s.parent.Aside(ctx, block); err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}

func (s *Supervisor) newWaitCall(args waitArgs) (*waitCall, error) {
	w := &waitCall{Supervisor: s, all: args.All}
	for _, ref := range slices.DeleteFunc(args.IDs, isBlank) {
		status, err := s.find(ref)
		if err != nil {
			return nil, err
		}
		w.named = true
		if !slices.Contains(w.ids, status.Run.ID) {
			w.ids = append(w.ids, status.Run.ID)
		}
	}
	if w.named {
		return w, nil
	}
	runs := s.ownRuns()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range runs {
		if !run.AtRest() || !s.told[newsOf(run)] {
			w.ids = append(w.ids, run.ID)
		}
	}
	return w, nil
}

// block returns when the wait is over, or with an error when ctx has ended.
func (w *waitCall) block(ctx context.Context, progress func(string)) error {
	began, reported := time.Now(), time.Time{}
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	return w.tracker.Until(ctx, look.C, func() bool {
		// A run that is about to end gets a moment to do so.
		w.steered = w.steered || time.Since(began) >= lookEvery && w.hasMessage()
		w.mu.Lock()
		found := w.survey()
		w.mu.Unlock()
		if !found.over && time.Since(reported) >= progressEvery {
			progress(w.describe(found.pending))
			reported = time.Now()
		}
		return found.over
	})
}

// hasMessage reports whether a built-in agent was sent something that it should read before it finishes.
func (w *waitCall) hasMessage() bool {
	return w.parent != nil && slices.ContainsFunc(w.parent.Status().Pending, func(message artifacts.Message) bool {
		return message.Mode != artifacts.ModeFollowUp
	})
}

func (w *waitCall) describe(pending []string) string {
	var parts []string
	for _, id := range pending[:min(len(pending), maxQuoted)] {
		run := w.tracker.Runs[id]
		parts = append(parts, run.Label()+": "+cmp.Or(run.Activity, string(run.State)))
	}
	return fmt.Sprintf("waiting for %d: %s", len(pending), strings.Join(parts, "; "))
}

// findings are how a wait stands.
type findings struct {
	// runs are at rest or newly need attention.
	runs    []artifacts.Run
	pending []string
	// requests are all that are open, the new ones first.
	requests []artifacts.Request
	// settled is set if the runs end the wait, and over if anything does.
	settled, over bool
}

// survey judges the runs. A request or a stall ends a wait only once: an agent that cannot grant an
// approval must be able to wait for the person who can. The caller has the lock.
func (w *waitCall) survey() (found findings) {
	var known []artifacts.Request
	attention := false
	for _, run := range slices.SortedFunc(maps.Values(w.tracker.Runs), artifacts.CompareAge) {
		fresh, waitedFor := !w.told[newsOf(run)], slices.Contains(w.ids, run.ID)
		needs := fresh && run.Stall != "" && !run.AtRest()
		for _, request := range run.Requests {
			if w.told[news{id: request.ID}] {
				known = append(known, request)
			} else {
				found.requests, needs = append(found.requests, request), true
			}
		}
		attention = attention || needs
		if needs || waitedFor && run.AtRest() && (fresh || w.named) {
			found.runs = append(found.runs, run)
		}
		if waitedFor && !run.AtRest() {
			found.pending = append(found.pending, run.ID)
		}
	}
	found.requests = append(found.requests, known...)
	found.settled = attention || len(found.pending) == 0 || !w.all && len(found.runs) > 0
	found.over = found.settled || w.timedOut || w.steered
	return found
}

// claim returns the result if the wait is over, and notes that the agent has it.
func (w *waitCall) claim() (result string, over bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	found := w.survey()
	if !found.over {
		return "", false
	}
	report := waitReport{Runs: []runReport{}, Requests: []artifacts.Request{}, Pending: []string{}, TimedOut: w.timedOut && !found.settled}
	for _, request := range found.requests {
		report.Requests = append(report.Requests, requestReport(request))
	}
	report.Requests = fitting(report.Requests, maxResult/4)
	for _, run := range found.runs[:min(len(found.runs), maxAnswers)] {
		report.Runs = append(report.Runs, briefReport(run))
	}
	report.Runs = fitting(report.Runs, maxResult/2)
	for _, run := range found.runs[len(report.Runs):] {
		if run.AtRest() {
			report.Pending = append(report.Pending, run.ID)
		}
	}
	report.Pending = fitting(append(report.Pending, found.pending...), maxResult/16)
	report.Notes = w.notes(found, report)
	w.shareRoom(report.Runs, maxResult-len(toJSON(report)))
	result = toJSON(report)
	w.remember(result)
	return result, true
}

func (w *waitCall) notes(found findings, report waitReport) (notes []string) {
	if len(report.Runs) < len(found.runs) || len(report.Requests) < len(found.requests) {
		notes = append(notes, "not all fits in one result; wait again, for the pending runs, to get the rest")
	}
	if slices.ContainsFunc(report.Requests, func(request artifacts.Request) bool { return request.Kind == artifacts.Approval }) {
		notes = append(notes, "only a person can grant an approval, in the dashboard or with muster reply; tell the user if you can, and wait again")
	}
	switch {
	case w.steered && !found.settled:
		notes = append(notes, "the wait ended early because a message has come for you")
	case report.TimedOut && w.parent != nil:
		notes = append(notes, "unless you have other work, wait with no timeout: it costs nothing, and ends when a run rests or needs you")
	case len(found.runs) == 0 && len(found.pending) == 0:
		notes = append(notes, "none of your runs is at work, and you have had every result; status gives one again")
	}
	return notes
}

// shareRoom gives the reports their outputs. What a short one leaves of its share goes to the longer.
func (w *waitCall) shareRoom(reports []runReport, room int) {
	var order []*runReport
	for i := range reports {
		order = append(order, &reports[i])
	}
	slices.SortStableFunc(order, func(a, b *runReport) int { return len(w.tracker.Runs[a.ID].Output) - len(w.tracker.Runs[b.ID].Output) })
	for i, report := range order {
		before := len(toJSON(report))
		w.addOutput(report, w.tracker.Runs[report.ID], 0, room/(len(order)-i))
		room -= len(toJSON(report)) - before
	}
}
