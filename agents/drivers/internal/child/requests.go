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

// Requests are the waits for the supervisor. Each has a goroutine, so that the CLI is still read.
type Requests struct {
	host       agents.Host
	turn       *turn
	transcript *Transcript
	// abandon cuts the turn.
	abandon func(error)

	waits   sync.WaitGroup
	pending map[string]context.CancelFunc
	// replies carries what is to be done with an answer to the goroutine of the turn.
	replies chan func()
}

// close waits for the requests of a turn whose context has ended.
func (r *Requests) close() {
	r.waits.Wait()
	clear(r.pending)
}

// await runs wait beside the turn and gives its outcome to then, unless the request is withdrawn first.
func await[T any](r *Requests, key string, call *openCall, wait func(context.Context) (T, error), then func(T)) {
	if r.turn.interrupted() {
		return
	}
	asked := time.Now()
	ctx, cancel := context.WithCancel(r.turn.ctx)
	r.pending[key], call.waiting = cancel, true
	r.waits.Go(func() {
		value, err := wait(ctx)
		deliver := func() {
			defer cancel()
			if ctx.Err() != nil || r.turn.cutting {
				return
			}
			delete(r.pending, key)
			call.waiting = false
			r.transcript.postponeTimeouts(time.Since(asked))
			if err != nil {
				r.abandon(err)
				return
			}
			then(value)
		}
		select {
		case r.replies <- deliver:
		case <-ctx.Done():
		}
	})
}

// Withdraw closes a request that the CLI no longer waits on. key is the CLI's name for it.
func (r *Requests) Withdraw(key string) {
	if cancel := r.pending[key]; cancel != nil {
		delete(r.pending, key)
		cancel()
	}
}

// Waiting reports whether the supervisor is being asked about the request with this key.
func (r *Requests) Waiting(key string) bool { return r.pending[key] != nil }

// Permit decides whether a call may run, records its start if so, and then calls then. Where no rule
// speaks, unsaid decides. key is the CLI's name for the request.
func (r *Requests) Permit(key string, call artifacts.ToolCall, unsaid config.Action, then func(agents.Verdict)) {
	open := r.transcript.open(call)
	r.transcript.endReplyBefore(open)
	await(r, key, open, func(ctx context.Context) (agents.Verdict, error) {
		return r.host.Permit(ctx, call, unsaid)
	}, func(verdict agents.Verdict) {
		open.verdict = &verdict
		if verdict.Allowed {
			r.transcript.StartCall(call)
		}
		if r.turn.broken == nil {
			then(verdict)
		}
	})
}

// Afford holds a call that no rule speaks of to the run's budgets, and then calls then. Unlike Permit,
// it leaves the CLI to decide whether to ask.
func (r *Requests) Afford(key string, call artifacts.ToolCall, then func(agents.Verdict)) {
	open := r.transcript.open(call)
	await(r, key, open, func(ctx context.Context) (agents.Verdict, error) {
		return r.host.Permit(ctx, call, config.Allow)
	}, func(verdict agents.Verdict) {
		if verdict.Allowed {
			r.StartUnlessAsked(call)
		} else {
			open.verdict = &verdict
		}
		then(verdict)
	})
}

// StartUnlessAsked records the start of a call after a moment, unless Permit or its end comes first.
func (r *Requests) StartUnlessAsked(call artifacts.ToolCall) {
	open := r.transcript.open(call)
	r.After(askDelay, func() {
		if r.transcript.calls[call.ID] == open && !open.waiting && open.verdict == nil {
			r.transcript.StartCall(call)
		}
	})
}

// After calls then on the goroutine of the turn once delay has passed, unless the turn has ended by then.
func (r *Requests) After(delay time.Duration, then func()) {
	ctx := r.turn.ctx
	r.waits.Go(func() {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		select {
		case r.replies <- then:
		case <-ctx.Done():
		}
	})
}

// Permitted reports whether Permit has allowed a call that is still open.
func (r *Requests) Permitted(id string) bool {
	open := r.transcript.calls[id]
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
func (r *Requests) Contact(key string, call artifacts.ToolCall, then func(text string, failed bool)) {
	r.transcript.StartCall(call)
	// The call ends here, since the CLI's own word of its end would be lost to an interrupt.
	answer := func(text string, failed bool) {
		r.transcript.EndCall(artifacts.ToolResult{Call: call.ID, Output: text, Failed: failed})
		then(text, failed)
	}
	args, err := contact.Read(call.Args)
	switch {
	case err != nil:
		answer(err.Error(), true)
		return
	case !args.Waits():
		r.transcript.Notice(artifacts.NoticeProgress, args.Message)
		answer(contact.Noted, false)
		return
	}
	await(r, key, r.transcript.open(call), func(ctx context.Context) (string, error) {
		return r.host.Ask(ctx, args.Question(call))
	}, func(reply string) { answer(reply, false) })
}
