package child

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
	"github.com/agent-muster/muster/agents/internal/toolargs"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// askDelay is how long a CLI takes, at most times, to decide that it must ask about a call.
const askDelay = 300 * time.Millisecond

// requests are the waits for the supervisor in one turn. Each has a goroutine, so that the CLI is still read.
type requests struct {
	ctx     context.Context
	cancel  context.CancelFunc
	waits   sync.WaitGroup
	pending map[string]context.CancelFunc
	// replies carries what is to be done with an answer to the goroutine of the turn.
	replies chan func()
}

func newRequests(ctx context.Context) requests {
	ctx, cancel := context.WithCancel(ctx)
	return requests{ctx: ctx, cancel: cancel, pending: map[string]context.CancelFunc{}, replies: make(chan func())}
}

func (r *requests) close() {
	r.cancel()
	r.waits.Wait()
}

// await runs wait beside the turn and gives its outcome to then, unless the request is withdrawn first.
func await[T any](s *Session, key string, call *openCall, wait func(context.Context) (T, error), then func(T)) {
	if s.interrupted() {
		return
	}
	turn, asked := s.turn, time.Now()
	ctx, cancel := context.WithCancel(turn.ctx)
	turn.pending[key], call.waiting = cancel, true
	turn.waits.Go(func() {
		value, err := wait(ctx)
		deliver := func() {
			defer cancel()
			if ctx.Err() != nil || turn.cutting {
				return
			}
			delete(turn.pending, key)
			call.waiting = false
			turn.postponeTimeouts(time.Since(asked))
			if err != nil {
				s.Abandon(err)
				return
			}
			then(value)
		}
		select {
		case turn.replies <- deliver:
		case <-ctx.Done():
		}
	})
}

// Withdraw closes a request that the CLI no longer waits on. key is the CLI's name for it.
func (s *Session) Withdraw(key string) {
	if cancel := s.turn.pending[key]; cancel != nil {
		delete(s.turn.pending, key)
		cancel()
	}
}

// Permit decides whether a call may run, records its start if so, and then calls then. Where no rule
// speaks, unsaid decides. key is the CLI's name for the request.
func (s *Session) Permit(key string, call artifacts.ToolCall, unsaid config.Action, then func(agents.Verdict)) {
	s.EndReply()
	open := s.open(call)
	await(s, key, open, func(ctx context.Context) (agents.Verdict, error) {
		return s.host.Permit(ctx, call, unsaid)
	}, func(verdict agents.Verdict) {
		open.verdict = &verdict
		if verdict.Allowed {
			s.StartCall(call)
		}
		if s.broken == nil {
			then(verdict)
		}
	})
}

// Afford holds a call that no rule speaks of to the run's budgets, and then calls then. Unlike Permit,
// it leaves the CLI to decide whether to ask.
func (s *Session) Afford(key string, call artifacts.ToolCall, then func(agents.Verdict)) {
	open := s.open(call)
	await(s, key, open, func(ctx context.Context) (agents.Verdict, error) {
		return s.host.Permit(ctx, call, config.Allow)
	}, func(verdict agents.Verdict) {
		if verdict.Allowed {
			s.StartUnlessAsked(call)
		} else {
			open.verdict = &verdict
		}
		then(verdict)
	})
}

// StartUnlessAsked records the start of a call after a moment, unless Permit or its end comes first.
func (s *Session) StartUnlessAsked(call artifacts.ToolCall) {
	turn, open := s.turn, s.open(call)
	start := func() {
		if turn.calls[call.ID] == open && !open.waiting && open.verdict == nil {
			s.StartCall(call)
		}
	}
	turn.waits.Go(func() {
		select {
		case <-time.After(askDelay):
		case <-turn.ctx.Done():
			return
		}
		select {
		case turn.replies <- start:
		case <-turn.ctx.Done():
		}
	})
}

// Permitted reports whether Permit has allowed a call that is still open.
func (s *Session) Permitted(id string) bool {
	open := s.turn.calls[id]
	return open != nil && open.verdict != nil && open.verdict.Allowed
}

// ContactCall is a call of contact_supervisor.
func ContactCall(id string, args json.RawMessage) artifacts.ToolCall {
	return artifacts.ToolCall{
		ID: id, Name: agents.ToolContactSupervisor, Args: string(args), Subject: toolargs.Parse(args).Text("message"),
	}
}

// Contact serves a call of contact_supervisor, and gives then what the model is to be told. key is the
// CLI's name for the request.
func (s *Session) Contact(key string, call artifacts.ToolCall, then func(text string, failed bool)) {
	s.StartCall(call)
	// The call ends here, since the CLI's own word of its end would be lost to an interrupt.
	answer := func(text string, failed bool) {
		s.EndCall(artifacts.ToolResult{Call: call.ID, Output: text, Failed: failed})
		then(text, failed)
	}
	args, err := contact.Read(call.Args)
	switch {
	case err != nil:
		answer(err.Error(), true)
		return
	case !args.Waits():
		s.Notice(artifacts.NoticeProgress, args.Message)
		answer(contact.Noted, false)
		return
	}
	await(s, key, s.open(call), func(ctx context.Context) (string, error) {
		return s.host.Ask(ctx, args.Question(call))
	}, func(reply string) { answer(reply, false) })
}
