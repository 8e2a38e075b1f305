package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func (r *run) Ask(ctx context.Context, question agents.Question) (string, error) {
	call := question.Call
	err := r.journal.update(func(status artifacts.Status) []artifacts.Event {
		if answered, ok := answerTo(status, call.ID); ok && answered.Request.Kind == question.Kind {
			return nil
		}
		return []artifacts.Event{{Request: &artifacts.Request{
			ID: fmt.Sprintf("%s-%d", r.id, status.Asked+1), Run: r.id, Kind: question.Kind, Message: question.Message,
			Options: append([]string{}, question.Options...), Call: &call, Asked: time.Now().UTC(),
		}}}
	})
	if err != nil {
		return "", err
	}
	if isAsking(r.journal.status(), call.ID) {
		r.seat.leave()
	}
	status, err := r.journal.await(ctx, func(status artifacts.Status) bool { return !isAsking(status, call.ID) })
	if err != nil {
		return "", errors.Join(err, r.dropQuestion(call.ID))
	}
	answered, ok := answerTo(status, call.ID)
	if !ok {
		return "", context.Canceled // The turn that asked is over.
	}
	return answered.Text, r.takeSeat(ctx)
}

// dropQuestion withdraws a request that a CLI took back while its turn goes on. One whose turn was
// cut is left to whoever cut it.
func (r *run) dropQuestion(call string) error {
	r.mu.Lock()
	turn := r.turnContext
	r.mu.Unlock()
	if turn == nil || turn.Err() != nil {
		return nil //nolint:nilerr // See above.
	}
	err := r.journal.update(func(status artifacts.Status) []artifacts.Event {
		var events []artifacts.Event
		for _, request := range status.Run.Requests {
			if request.WaitsOn(call) {
				events = append(events, withdrawal(request.ID))
			}
		}
		return events
	})
	if err != nil {
		return err
	}
	return r.takeSeat(turn)
}

func (r *run) Permit(ctx context.Context, call artifacts.ToolCall, unsaid config.Action) (agents.Verdict, error) {
	status := r.journal.status()
	// A CLI may have started the call before it asks, and then it is counted already.
	if !slices.ContainsFunc(status.OpenCalls, func(open artifacts.ToolCall) bool { return open.ID == call.ID }) {
		if overToolBudget(status, call) {
			return agents.Verdict{Reason: "Your budget of tool calls is used up. Answer now, with what you have."}, nil
		} else if err := r.guard(toolCall); err != nil {
			return agents.Verdict{}, err
		}
	}
	_, answered := answerTo(status, call.ID)
	switch action := cmp.Or(r.policy.Decide(call), unsaid); {
	case action == config.Deny:
		return agents.Verdict{Reason: "The user's permissions deny this call. Do not try to get around that."}, nil
	case answered:
	case action == config.Allow || r.usePass(call):
		return agents.Verdict{Allowed: true}, nil
	case slices.ContainsFunc(status.Granted, func(granted artifacts.ToolCall) bool { return permission.Scope(granted) == permission.Scope(call) }):
		return agents.Verdict{Allowed: true}, nil
	}
	reply, err := r.Ask(ctx, agents.Question{
		Call: call, Kind: artifacts.Approval, Message: strings.TrimSpace(call.Name + " " + cmp.Or(call.Subject, call.Args)),
		Options: []string{artifacts.Allow, artifacts.Always, artifacts.Deny},
	})
	if err != nil {
		return agents.Verdict{}, err
	}
	return verdict(reply), nil
}

func verdict(reply string) agents.Verdict {
	word, reason := splitApproval(reply)
	if word != artifacts.Deny {
		return agents.Verdict{Allowed: true}
	}
	return agents.Verdict{Reason: strings.TrimSpace("The supervisor denied this call. " + reason)}
}

func (r *run) usePass(call artifacts.ToolCall) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.passes, func(pass artifacts.ToolCall) bool {
		return pass.Name == call.Name && cmp.Or(pass.Subject, pass.Args) == cmp.Or(call.Subject, call.Args)
	})
	if at >= 0 {
		r.passes = slices.Delete(r.passes, at, at+1)
	}
	return at >= 0
}

func (r *run) Answered() []string {
	var calls []string
	for _, answered := range r.journal.status().Answered {
		calls = append(calls, answered.Request.Call.ID)
	}
	return calls
}

// awaitEarlierRequests waits, with no slot and no driver, for the requests that outlived the last runner.
func (r *run) awaitEarlierRequests(ctx context.Context) error {
	ready := func(status artifacts.Status) bool { return len(status.Run.Requests) == 0 || mustCut(status) }
	if ready(r.journal.status()) {
		return nil
	}
	if err := r.seat.standAside(); err != nil {
		return err
	}
	_, err := r.journal.await(ctx, ready)
	return err
}

// relayAnswers returns the messages that bring replies to a CLI which no longer has the calls that asked.
func (r *run) relayAnswers(status artifacts.Status) []artifacts.Event {
	var events []artifacts.Event
	for _, answered := range status.Answered {
		request := answered.Request
		text := fmt.Sprintf("You asked your supervisor: %s\n\nThe reply is: %s", request.Message, answered.Text)
		if request.Kind == artifacts.Approval {
			text = "This call of yours waited for approval, and did not run: " + request.Message + "\n\n"
			if verdict := verdict(answered.Text); verdict.Allowed {
				text += "It is approved now. Make it again."
				r.mu.Lock()
				r.passes = append(r.passes, *request.Call)
				r.mu.Unlock()
			} else {
				text += verdict.Reason
			}
		}
		events = append(events, say(text))
	}
	return events
}
