package runner

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// host is a run as its driver sees it. It passes each call to the parts that need to hear of it.
// Its exported methods are described on the interfaces.
type host struct {
	*messageQueue
	*requestBroker
	*idleTimer

	log      *liveLog
	turn     *currentTurn
	guard    *budgetGuard
	pool     *modelPool
	start    StartFunc
	overseer *overseer
	// toolEnded is told of each result of a tool.
	toolEnded       func(artifacts.ToolResult)
	asksBeforeCalls bool

	// afterReply is set while a CLI's latest step was a reply.
	afterReply atomic.Bool
}

var (
	_ agents.Host   = (*host)(nil)
	_ agents.Vitals = (*host)(nil)
)

func (h *host) Record(events ...artifacts.Event) error {
	h.Progress()
	if err := h.log.record(events...); err != nil {
		return err
	}
	for _, event := range events {
		switch {
		case event.Usage != nil:
			if err := h.guard.account(*event.Usage); err != nil {
				return err
			}
			h.pool.noteCall(*event.Usage)
		case event.ToolEnd != nil:
			h.toolEnded(*event.ToolEnd)
		}
		if isToolProgress(event) {
			h.pool.noteProgress()
		}
		if !h.asksBeforeCalls {
			h.guardCLI(event)
		}
	}
	return nil
}

func (h *host) History() iter.Seq2[artifacts.Event, error] { return h.log.history() }

func (h *host) Start(program agents.Program) (agents.Process, error) { return h.start(program) }

func (h *host) BeforeCall(ctx context.Context) error {
	if err := h.overseer.lookIfDue(ctx); err != nil {
		return err
	}
	h.Progress()
	err := h.beforeModelCall()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// beforeModelCall halts a run whose next call must not be made, and cuts a turn whose next call is for another model.
func (h *host) beforeModelCall() error {
	if err := h.guard.allow(modelCall); err != nil {
		return err
	}
	status := h.log.status()
	if h.turn.hasMoved(status) && len(status.OpenCalls) == 0 && len(status.Run.Requests) == 0 {
		h.turn.cut(errCutForMove)
		return errCutForMove
	}
	return nil
}

// guardCLI holds a CLI to the limits after the fact, since it makes its calls without asking. The errors
// are dropped because a limit that is reached halts the run, and a move cuts the turn.
func (h *host) guardCLI(event artifacts.Event) {
	afterReply := h.afterReply.Load()
	if event.Usage == nil && event.Notice == nil {
		h.afterReply.Store(event.Assistant != nil)
	}
	switch {
	case event.ToolStart != nil:
		if h.guard.allow(toolStarted) == nil {
			_ = h.beforeModelCall()
		}
	// The usage of a reply that may be the answer cuts nothing: the next event shows whether it was.
	case event.ToolEnd != nil, event.Usage != nil && !afterReply:
		_ = h.beforeModelCall()
	}
}
