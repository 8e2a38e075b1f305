package workflow

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

// progressEvery is the shortest time between two progress events.
const progressEvery = 100 * time.Millisecond

// call is an op that the script waits on.
type call struct {
	op     script.Op
	digest string
	// stage is set for the launch of a child.
	stage *stage
	// cancelled is set once the script has no more use for that child.
	cancelled bool
}

// engine is a workflow in one runner. Only the goroutine of Run touches it: whatever takes long is
// done by a background job, which hands back what is to happen then.
type engine struct {
	flow    artifacts.Workflow
	host    Host
	fleet   Fleet
	journal *journal
	process *script.Process
	board   *board
	end     *script.End
	// waitsAt is where the script's top level waits.
	waitsAt string

	// calls holds all that the script waits on. Of those, fresh holds the ones that nothing was done about
	// yet, and held the ones that wait for approval.
	calls       map[string]*call
	fresh, held []*call
	// unrecorded holds, by key, the children that were launched too shortly before a crash to be in the journal.
	unrecorded map[string]string
	// shown counts the notices that earlier runners recorded, which a replay does not repeat.
	shown map[artifacts.Notice]int
	// findings are the results so far, for the approval of the plan.
	findings     []script.Result
	lastProgress *artifacts.Progress

	jobs sync.WaitGroup
	back chan func() error
}

// Run carries out a workflow, from where the journal in dir says that it was, and returns its output.
// When ctx ends it leaves the children as they are.
func Run(ctx context.Context, flow artifacts.Workflow, dir string, host Host, fleet Fleet) (string, error) {
	e := &engine{
		flow: flow, host: host, fleet: fleet, board: newBoard(), back: make(chan func() error),
		calls: map[string]*call{}, unrecorded: map[string]string{}, shown: map[artifacts.Notice]int{},
	}
	ends, err := e.readLog()
	if err != nil {
		return "", err
	}
	if e.journal, err = openJournal(dir, ends); err != nil {
		return "", err
	}
	defer e.journal.file.Close()
	for _, child := range fleet.Children() {
		e.unrecorded[child.Key] = child.ID
		if e.journal.children[child.ID] {
			delete(e.unrecorded, child.Key) // An older one was replaced by this child.
		}
	}

	defer e.jobs.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first script.Step
	e.process, first, err = script.Open(ctx, host.Start, script.Start{
		File: flow.File, Script: flow.Script, Goal: flow.Goal, Args: flow.Args, Own: flow.Own, Seed: e.journal.origin.Seed, Time: e.journal.origin.Time,
	})
	if err != nil {
		return "", err
	}
	defer e.process.Close()
	if err := e.replay(ctx, first); err != nil {
		return "", err
	}
	if err := e.work(ctx); err != nil {
		e.countEnded()
		_ = e.recordProgress(artifacts.Parking{}) // The run is coming to rest whether or not this is written.
		return "", err
	}
	return e.conclude()
}

// readLog reads the run's log, and returns how often the workflow has ended.
func (e *engine) readLog() (ends int, err error) {
	for event, err := range e.host.History() {
		switch {
		case err != nil:
			return 0, err
		case event.Notice != nil:
			e.shown[*event.Notice]++
		case event.State != nil && event.State.To.Ended():
			ends++
		}
	}
	return ends, nil
}

// replay gives the script its results again, in their first order. After a retry, the script may be held
// up before a call that has a result. That result is given later, when the script makes the call.
func (e *engine) replay(ctx context.Context, first script.Step) error {
	err := e.take(ctx, first)
	for _, result := range e.journal.order {
		if c := e.calls[result.Call]; err == nil && e.end == nil && c != nil && c.digest == result.Digest {
			err = e.deliver(ctx, c, *result)
		}
	}
	e.journal.order = nil
	return err
}

// work serves the script until it has ended.
func (e *engine) work(ctx context.Context) error {
	var due <-chan time.Time
	for {
		if err := e.startNewCalls(ctx); err != nil || e.end != nil {
			return err
		} else if len(e.calls) == 0 {
			e.end = &script.End{Error: e.waitsAt + ": the script waits for a promise that nothing will settle; wait only for what runs gives you"}
			return nil
		}
		if due == nil {
			due = time.After(progressEvery)
		}
		for waiting := true; waiting; {
			var err error
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-due:
				due, err = nil, e.recordProgress(e.fleet.Parked())
			case <-e.fleet.ParkedChanged():
				waiting = false
			case then := <-e.back:
				waiting, err = false, then()
			}
			if err != nil {
				return err
			}
		}
	}
}

// inBackground runs job in a goroutine. The engine then calls the function that job returns, unless ctx has ended.
func (e *engine) inBackground(ctx context.Context, job func() (then func() error)) {
	e.jobs.Go(func() {
		then := job()
		if ctx.Err() == nil {
			select {
			case e.back <- then:
			case <-ctx.Done():
			}
		}
	})
}

// take notes what the script asked for in a step.
func (e *engine) take(ctx context.Context, step script.Step) error {
	e.end, e.waitsAt = step.End, step.At
	var notices []artifacts.Event
	for _, op := range step.Ops {
		switch op.Kind {
		case script.Run, script.Steer, script.Evidence, script.GetState, script.SetState:
			c := &call{op: op, digest: digest(op)}
			if op.Child != nil {
				c.stage = e.board.enter(*op.Child)
			}
			e.calls[op.Call], e.fresh = c, append(e.fresh, c)
		case script.Announce:
			for _, lane := range op.Lanes {
				e.board.announce(lane, op.Together)
			}
		case script.Cancel:
			e.cancel(ctx, op.Key)
		case script.Emit:
			notices = e.addNewNotice(notices, artifacts.NoticeProgress, op.Text)
		case script.Warn:
			notices = e.addNewNotice(notices, artifacts.NoticeWarning, op.Text)
		case script.Turn:
			if err := e.fleet.TakeTurn(ctx); err != nil {
				return err
			}
		}
	}
	return e.host.Record(notices...)
}

func digest(op script.Op) string {
	op.At = ""
	if op.Child != nil {
		// Journals of format 1 were made without these, and their children must not run again.
		child := *op.Child
		child.GateOptions = nil
		op.Child = &child
	}
	text, _ := json.Marshal(op) // It was read from JSON.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

func (e *engine) addNewNotice(events []artifacts.Event, kind artifacts.NoticeKind, text string) []artifacts.Event {
	notice := artifacts.Notice{Kind: kind, Text: text}
	if e.shown[notice] > 0 {
		e.shown[notice]--
		return events
	}
	return append(events, artifacts.Event{Notice: &notice})
}

func (e *engine) warn(format string, args ...any) error {
	return e.host.Record(e.addNewNotice(nil, artifacts.NoticeWarning, fmt.Sprintf(format, args...))...)
}

// settle records the outcome of a call, and only then gives it to the script.
func (e *engine) settle(ctx context.Context, c *call, result settled) error {
	result.Call, result.Digest = c.op.Call, c.digest
	if result.Time.IsZero() {
		result.Time = time.Now().UTC()
	}
	if err := e.journal.append(record{Settled: &result}); err != nil {
		return err
	}
	return e.deliver(ctx, c, result)
}

func (e *engine) deliver(ctx context.Context, c *call, result settled) error {
	delete(e.calls, c.op.Call)
	delete(e.journal.results, c.op.Call)
	if s := c.stage; s != nil {
		if result.Run != "" {
			e.board.launch(s, result.Run)
		}
		if result.Failed {
			e.board.finish(s, artifacts.StageFailed)
		} else {
			e.board.finish(s, artifacts.StageDone)
		}
		e.keepFinding(result)
	}
	step, err := e.process.Deliver(ctx, result.Delivery)
	if err != nil {
		return err
	}
	return e.take(ctx, step)
}

// countEnded puts on the board the children whose results the script will not be given in this runner.
func (e *engine) countEnded() {
	if e.board.done == len(e.board.stages) {
		return
	}
	for _, child := range e.fleet.Children() {
		if s := e.board.byRun[child.ID]; s != nil && child.State == artifacts.Done {
			e.board.finish(s, artifacts.StageDone)
		} else if s != nil && child.State.Ended() {
			e.board.finish(s, artifacts.StageFailed)
		}
	}
}

func (e *engine) recordProgress(parked artifacts.Parking) error {
	progress := e.board.progress(e.flow.Name)
	progress.Parked = parked
	if reflect.DeepEqual(e.lastProgress, &progress) {
		return nil
	}
	e.lastProgress = &progress
	return e.host.Record(artifacts.Event{Progress: &progress})
}

// conclude tells of the children that the script left behind, which the runner then brings to rest.
func (e *engine) conclude() (string, error) {
	e.countEnded()
	var left []string
	for _, name := range slices.Sorted(maps.Keys(e.calls)) {
		if s := e.calls[name].stage; s != nil && s.run != "" && !s.over() {
			left = append(left, s.child.Key)
		}
	}
	if len(left) > 10 {
		left = append(left[:10], fmt.Sprintf("%d more", len(left)-10))
	}
	var err error
	if e.end.Error == "" {
		for _, s := range e.board.stages {
			e.board.finish(s, artifacts.StageSkipped)
		}
	}
	if keys := strings.Join(left, ", "); keys != "" && e.end.Error == "" {
		err = e.warn("the script ended with children still running, which are stopped: %s; await them to let them finish", keys)
	} else if keys != "" {
		err = e.warn("the script failed with children still running, which are parked until the workflow is resumed: %s", keys)
	}
	if err == nil {
		err = e.recordProgress(artifacts.Parking{})
	}
	if err == nil {
		err = e.journal.sync()
	}
	if err == nil && e.end.Error != "" {
		err = &artifacts.Error{Code: artifacts.CodeScript, Message: e.end.Error}
	}
	return e.end.Output, err
}
