package runtime

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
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

// vigil is one call of wait.
type vigil struct {
	*Supervisor
	ids []string
	// named is set if the agent named the runs. It then gets their results even if it has had them.
	named, all bool
	// runs holds those of ids, and their live descendants, as last seen.
	runs              map[string]artifacts.Run
	timedOut, steered bool
}

func (s *Supervisor) wait(ctx context.Context, call toolCall[waitArgs]) (string, error) {
	v, err := s.newVigil(call.args)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	updates := s.fleet.watch(ctx, artifacts.WatchOptions{Runs: v.ids, Match: func(run artifacts.Run) bool {
		return slices.ContainsFunc(v.ids, func(id string) bool { return id == run.ID || slices.Contains(run.Ancestors, id) })
	}})
	var timeout <-chan time.Time
	if limit := cmp.Or(time.Duration(call.args.Timeout), s.usualWait()); limit > 0 {
		timeout = time.After(limit)
	}
	block := func() { v.block(ctx, updates, timeout, call.progress) }
	// The news is claimed last, so that a wait which is cut loses none, and two at once share none.
	for v.see(<-updates); ctx.Err() == nil; {
		if result, over := v.claim(); over {
			return result, nil
		} else if s.parent == nil {
			block()
		} else if err := s.parent.Aside(ctx, block); err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}

func (s *Supervisor) newVigil(args waitArgs) (*vigil, error) {
	v := &vigil{Supervisor: s, all: args.All, runs: map[string]artifacts.Run{}}
	for _, ref := range slices.DeleteFunc(args.IDs, isBlank) {
		status, err := s.find(ref)
		if err != nil {
			return nil, err
		} else if v.named = true; !slices.Contains(v.ids, status.Run.ID) {
			v.ids = append(v.ids, status.Run.ID)
		}
	}
	if v.named {
		return v, nil
	}
	runs := s.ownRuns()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range runs {
		if !run.AtRest() || !s.told[newsOf(run)] {
			v.ids = append(v.ids, run.ID)
		}
	}
	return v, nil
}

func (v *vigil) see(update Update) {
	for _, run := range update.Runs {
		v.runs[run.ID] = run
	}
	for _, id := range update.Gone {
		delete(v.runs, id)
	}
}

// block returns when the wait is over, or ctx has ended.
func (v *vigil) block(ctx context.Context, updates <-chan Update, timeout <-chan time.Time, progress func(string)) {
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	for reported := (time.Time{}); ctx.Err() == nil; {
		v.mu.Lock()
		found := v.survey()
		v.mu.Unlock()
		if found.over {
			return
		} else if time.Since(reported) >= progressEvery {
			progress(v.describe(found.pending))
			reported = time.Now()
		}
		select {
		case update := <-updates: // It is closed when ctx ends.
			v.see(update)
		case <-timeout:
			v.timedOut = true
		case <-look.C:
			v.steered = v.parent != nil && slices.ContainsFunc(v.parent.Status().Pending, func(message artifacts.Message) bool {
				return message.Mode != artifacts.ModeFollowUp
			})
		}
	}
}

func (v *vigil) describe(pending []string) string {
	var parts []string
	for _, id := range pending[:min(len(pending), maxQuoted)] {
		run := v.runs[id]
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
func (v *vigil) survey() (found findings) {
	var known []artifacts.Request
	attention := false
	for _, run := range slices.SortedFunc(maps.Values(v.runs), artifacts.CompareAge) {
		fresh, waitedFor := !v.told[newsOf(run)], slices.Contains(v.ids, run.ID)
		needs := fresh && run.Stall != "" && !run.AtRest()
		for _, request := range run.Requests {
			if v.told[news{id: request.ID}] {
				known = append(known, request)
			} else {
				found.requests, needs = append(found.requests, request), true
			}
		}
		if attention = attention || needs; needs || waitedFor && run.AtRest() && (fresh || v.named) {
			found.runs = append(found.runs, run)
		}
		if waitedFor && !run.AtRest() {
			found.pending = append(found.pending, run.ID)
		}
	}
	found.requests = append(found.requests, known...)
	found.settled = attention || len(found.pending) == 0 || !v.all && len(found.runs) > 0
	found.over = found.settled || v.timedOut || v.steered
	return found
}

// claim returns the result if the wait is over, and notes that the agent has it.
func (v *vigil) claim() (result string, over bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	found := v.survey()
	if !found.over {
		return "", false
	}
	report := waitReport{Runs: []runReport{}, Requests: []artifacts.Request{}, Pending: []string{}, TimedOut: v.timedOut && !found.settled}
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
	report.Notes = v.notes(found, report)
	v.shareRoom(report.Runs, maxResult-len(toJSON(report)))
	result = toJSON(report)
	v.remember(result)
	return result, true
}

func (v *vigil) notes(found findings, report waitReport) (notes []string) {
	if len(report.Runs) < len(found.runs) || len(report.Requests) < len(found.requests) {
		notes = append(notes, "not all fits in one result; wait again, for the pending runs, to get the rest")
	}
	if slices.ContainsFunc(report.Requests, func(request artifacts.Request) bool { return request.Kind == artifacts.Approval }) {
		notes = append(notes, "only a person can grant an approval, in the dashboard or with muster reply; tell the user if you can, and wait again")
	}
	switch {
	case v.steered && !found.settled:
		notes = append(notes, "the wait ended early because a message has come for you")
	case report.TimedOut && v.parent != nil:
		notes = append(notes, "unless you have other work, wait with no timeout: it costs nothing, and ends when a run rests or needs you")
	case len(found.runs) == 0 && len(found.pending) == 0:
		notes = append(notes, "none of your runs is at work, and you have had every result; status gives one again")
	}
	return notes
}

// shareRoom gives the reports their outputs. What a short one leaves of its share goes to the longer.
func (v *vigil) shareRoom(reports []runReport, room int) {
	var order []*runReport
	for i := range reports {
		order = append(order, &reports[i])
	}
	slices.SortStableFunc(order, func(a, b *runReport) int { return len(v.runs[a.ID].Output) - len(v.runs[b.ID].Output) })
	for i, report := range order {
		before := len(toJSON(report))
		v.addOutput(report, v.runs[report.ID], 0, room/(len(order)-i))
		room -= len(toJSON(report)) - before
	}
}
