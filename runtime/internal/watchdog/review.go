package watchdog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

const (
	// mostCalls bounds the model calls of one review.
	mostCalls = 20
	// retries is how often a review goes on after a fault that may pass.
	retries = 2
)

var errReported = errors.New("the watchdog has reported")

// Run is what a review needs of the run that it is for.
type Run interface {
	agents.Vitals
	// Progress and Start are those of agents.Host.
	Progress()
	Start(program agents.Program) (agents.Process, error)
	// MaySpend says why no more model calls may be made, and Spent counts one.
	MaySpend() error
	Spent(usage artifacts.CallUsage) error
	// Watched returns a context that ends when the model has been silent for too long, and the function that releases it.
	Watched(ctx context.Context) (context.Context, func())
}

// Review has the model of spec read a dossier's text, and returns its findings.
func Review(ctx context.Context, run Run, spec agents.Spec, policy permission.Policy, text string) ([]artifacts.Finding, error) {
	driver, err := drivers.New(spec.Launch.Driver)
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	h := &host{Run: run, policy: policy, end: end}
	defer h.endProcesses()
	spec.Launch.Task = text
	spec.Tools = []agents.Tool{{
		Name: reportTool, Description: "Report your findings. This ends the review.", Schema: json.RawMessage(reportSchema), Call: h.report,
	}}
	h.tell(text)
	conversation, err := driver.Open(ctx, spec, h)
	if err != nil {
		return nil, err
	}
	defer conversation.Close()
	findings, err := h.converse(ctx, conversation, spec.Settings.Limits)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errReported):
		return h.findings, nil
	case cause != nil:
		return nil, cause
	}
	return findings, err
}

// converse takes turns until an answer holds a report. A call of the report tool ends ctx instead.
func (h *host) converse(ctx context.Context, conversation agents.Conversation, limits config.Limits) ([]artifacts.Finding, error) {
	for attempt := 0; ; attempt++ {
		answer, err := h.turn(ctx, conversation)
		if err == nil {
			var findings []artifacts.Finding
			if findings, err = reportIn(answer); err == nil || attempt > 0 {
				return findings, err
			}
			h.tell(fmt.Sprintf("That is no report: %v. Give it now, as you were told at the start.", err))
			continue
		}
		failed, isProviders := errors.AsType[*agents.ProviderError](err)
		mayPass := isProviders && (failed.Failure == agents.Transient || failed.Failure == agents.RateLimited)
		if !mayPass || attempt >= retries || failed.RetryAfter > limits.MaxRetryWait {
			return nil, err
		}
		if !wait.Sleep(ctx, max(failed.RetryAfter, limits.RetryDelay<<attempt)) {
			return nil, ctx.Err()
		}
	}
}

func (h *host) turn(ctx context.Context, conversation agents.Conversation) (string, error) {
	if err := h.MaySpend(); err != nil {
		return "", err
	}
	watched, release := h.Watched(ctx)
	defer release()
	answer, err := conversation.Turn(watched)
	if err != nil && watched.Err() != nil {
		return "", context.Cause(watched)
	}
	return answer, err
}

// host is the agents.Host of one review. The conversation stays in memory, and only its cost reaches the run's log.
type host struct {
	Run
	policy permission.Policy
	end    context.CancelCauseFunc
	// findings is set before end is called with errReported.
	findings []artifacts.Finding

	mu        sync.Mutex
	events    []artifacts.Event
	pending   []artifacts.Message
	processes []agents.Process
	calls     int
}

func (h *host) report(_ context.Context, args string) (string, error) {
	findings, err := parseReport(args)
	if err != nil {
		return "", err
	}
	h.findings = findings
	h.end(errReported)
	return "Reported.", nil
}

func (h *host) tell(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending = append(h.pending, artifacts.Message{ID: artifacts.NewCommandID(), Origin: artifacts.FromTask, Text: text})
}

func (h *host) Record(events ...artifacts.Event) error {
	h.Progress()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, event := range events {
		if event.Delta == nil {
			h.keep(event)
		}
		if event.Usage != nil {
			h.calls++
			if err := h.Spent(*event.Usage); err != nil {
				return err
			}
		}
		// A CLI makes its calls without asking, so a tool's result is the last moment to stop the next.
		if event.ToolEnd != nil {
			h.endAtLimit()
		}
	}
	return nil
}

func (h *host) keep(event artifacts.Event) {
	event.Seq, event.Time = int64(len(h.events)+1), time.Now()
	h.events = append(h.events, event)
}

func (h *host) endAtLimit() {
	if h.findings != nil {
		return // No call follows a report.
	}
	if h.calls >= mostCalls {
		h.end(fmt.Errorf("it made no report in %d model calls", mostCalls))
	} else if err := h.MaySpend(); err != nil {
		h.end(err)
	}
}

func (h *host) History() iter.Seq2[artifacts.Event, error] {
	h.mu.Lock()
	defer h.mu.Unlock()
	events := slices.Clip(h.events)
	return func(yield func(artifacts.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
	}
}

func (h *host) Pending() []artifacts.Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.pending)
}

func (h *host) Delivered(ids ...string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending = slices.DeleteFunc(h.pending, func(message artifacts.Message) bool {
		if !slices.Contains(ids, message.ID) {
			return false
		}
		h.keep(artifacts.Event{Receipt: &artifacts.Receipt{ID: message.ID, State: artifacts.ReceiptDelivered, Message: &message}})
		return true
	})
	return nil
}

func (*host) Steered() <-chan struct{} { return nil }

func (*host) Answered() []string { return nil }

func (*host) BeforeCall(ctx context.Context) error { return ctx.Err() }

func (*host) Ask(context.Context, agents.Question) (string, error) {
	return "Nobody is there to ask. Report what you can show.", nil
}

// Permit allows only reading. Nobody is there to ask, so what the user's rules would ask about is denied.
func (h *host) Permit(_ context.Context, call artifacts.ToolCall, _ config.Action) (agents.Verdict, error) {
	// A tool that is lent goes by the name of delegation, with its own as the subject.
	if call.Name == agents.ToolSubagent && call.Subject == reportTool {
		return agents.Verdict{Allowed: true}, nil
	}
	action := h.policy.Decide(call)
	if slices.Contains(readingTools(), call.Name) && (action == "" || action == config.Allow) {
		return agents.Verdict{Allowed: true}, nil
	}
	return agents.Verdict{Reason: "The watchdog may only read, and only what the user's permissions allow."}, nil
}

func (h *host) Start(program agents.Program) (agents.Process, error) {
	process, err := h.Run.Start(program)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.processes = append(h.processes, process)
	return process, nil
}

// endProcesses does not leave them to the run's keeper, since the run may go on for hours.
func (h *host) endProcesses() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, process := range h.processes {
		process.Kill()
	}
}
