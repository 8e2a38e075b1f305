package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/permission"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grants"
)

// requestBroker decides whether a tool call may run, and takes questions and approvals to the supervisor.
// It is safe for concurrent use. Its exported methods are described on agents.Host.
type requestBroker struct {
	log   *liveLog
	claim *slotClaim
	turn  *currentTurn
	guard *budgetGuard
	// policy is set before each conversation opens.
	policy permission.Policy
	// saved is the project's grants, and toldOf holds those that the transcript has named.
	saved  grants.Book
	toldOf sync.Map

	mu sync.Mutex
	// lateApprovals holds the calls that were approved while the CLI that asked was gone. Each may run once.
	lateApprovals []artifacts.ToolCall
}

func (b *requestBroker) Ask(ctx context.Context, question agents.Question) (string, error) {
	call := question.Call
	err := b.log.update(func(status artifacts.Status) []artifacts.Event {
		if answered, ok := answerTo(status, call.ID); ok && answered.Request.Kind == question.Kind {
			return nil
		}
		request := &artifacts.Request{
			ID: fmt.Sprintf("%s-%d", status.Run.ID, status.Asked+1), Run: status.Run.ID, Kind: question.Kind, Message: question.Message,
			Options: append([]string{}, question.Options...), Call: &call, Asked: time.Now().UTC(),
		}
		if request.Kind == artifacts.Approval && !request.IsForPlan() {
			request.Covers, request.Project, request.Folder = b.policy.Scope(call), b.saved.Project(), Folder(status)
		}
		return []artifacts.Event{{Request: request}}
	})
	if err != nil {
		return "", err
	}
	if isAsking(b.log.status(), call.ID) {
		b.claim.leave()
		site := b.claim.site
		site.hosted.goroutines.Go(func() { advanceBacklog(site.hosted.ctx, site) })
	}
	status, err := b.log.await(ctx, func(status artifacts.Status) bool { return !isAsking(status, call.ID) })
	if err != nil {
		return "", errors.Join(err, b.withdraw(call.ID))
	}
	answered, ok := answerTo(status, call.ID)
	if !ok {
		return "", context.Canceled // The turn that asked is over.
	}
	return answered.Text, b.claim.take(ctx)
}

// withdraw closes a request that a CLI took back while its turn goes on. One whose turn was cut is left
// to whoever cut it.
func (b *requestBroker) withdraw(call string) error {
	turn, goesOn := b.turn.ongoing()
	if !goesOn {
		return nil
	}
	err := b.log.update(func(status artifacts.Status) []artifacts.Event {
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
	return b.claim.take(turn)
}

func (b *requestBroker) Permit(ctx context.Context, call artifacts.ToolCall, unsaid config.Action) (agents.Verdict, error) {
	status := b.log.status()
	// A CLI may have started the call before it asks, and then it is counted already.
	if !isOpen(status, call.ID) {
		if overToolBudget(status, call) {
			return agents.Verdict{Reason: "Your budget of tool calls is used up. Answer now, with what you have."}, nil
		}
		if err := b.guard.allow(toolCall); err != nil {
			return agents.Verdict{}, err
		}
	}
	if status.Launch.Sandbox != nil && unsaid == config.Ask { // The sandbox stands in for a CLI's own caution.
		unsaid = config.Allow
	}
	action := cmp.Or(b.policy.Decide(call), unsaid)
	_, answered := answerTo(status, call.ID)
	switch {
	case action == config.Deny:
		return agents.Verdict{Reason: "The user's permissions deny this call. Do not try to get around that."}, nil
	case answered:
		// The supervisor's reply stands, and Ask returns it at once.
	case action == config.Allow || b.useLateApproval(call) || b.isGranted(status, call):
		return agents.Verdict{Allowed: true}, nil
	}
	reply, err := b.Ask(ctx, agents.Question{
		Call: call, Kind: artifacts.Approval, Message: strings.TrimSpace(call.Name + " " + cmp.Or(call.Subject, call.Args)),
		Options: []string{artifacts.Allow, artifacts.Always, artifacts.Deny},
	})
	if err != nil {
		return agents.Verdict{}, err
	}
	return verdictOf(reply), nil
}

func verdictOf(reply string) agents.Verdict {
	word, reason := splitApproval(reply)
	if word != artifacts.Deny {
		return agents.Verdict{Allowed: true}
	}
	return agents.Verdict{Reason: strings.TrimSpace("The supervisor denied this call. " + reason)}
}

func (b *requestBroker) addLateApproval(call artifacts.ToolCall) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lateApprovals = append(b.lateApprovals, call)
}

// useLateApproval uses up the approval of the same call, and reports whether there was one.
func (b *requestBroker) useLateApproval(call artifacts.ToolCall) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	at := slices.IndexFunc(b.lateApprovals, func(approved artifacts.ToolCall) bool {
		return approved.Name == call.Name && cmp.Or(approved.Subject, approved.Args) == cmp.Or(call.Subject, call.Args)
	})
	if at < 0 {
		return false
	}
	b.lateApprovals = slices.Delete(b.lateApprovals, at, at+1)
	return true
}

func (b *requestBroker) Answered() []string {
	var calls []string
	for _, answered := range b.log.status().Answered {
		calls = append(calls, answered.Request.Call.ID)
	}
	return calls
}

// awaitEarlierRequests waits, with no slot and no driver, for the requests that outlived the last runner.
func (b *requestBroker) awaitEarlierRequests(ctx context.Context) error {
	ready := func(status artifacts.Status) bool { return len(status.Run.Requests) == 0 || hasUrgentMessage(status) }
	if ready(b.log.status()) {
		return nil
	}
	if err := b.claim.runWithoutSlot(); err != nil {
		return err
	}
	_, err := b.log.await(ctx, ready)
	return err
}

// relayAnswers returns the messages that bring replies to a CLI which no longer has the calls that asked.
func (b *requestBroker) relayAnswers(status artifacts.Status) []artifacts.Event {
	var events []artifacts.Event
	for _, answered := range status.Answered {
		request := answered.Request
		if request.Kind != artifacts.Approval {
			events = append(events, say(fmt.Sprintf("You asked your supervisor: %s\n\nThe reply is: %s", request.Message, answered.Text)))
			continue
		}
		verdict := verdictOf(answered.Text)
		outcome := verdict.Reason
		if verdict.Allowed {
			outcome = "It is approved now. Make it again."
			b.addLateApproval(*request.Call)
		}
		events = append(events, say("This call of yours waited for approval, and did not run: "+request.Message+"\n\n"+outcome))
	}
	return events
}
