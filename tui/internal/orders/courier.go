package orders

import (
	"context"
	"errors"
	"fmt"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Fleet is the runtime's verbs.
type Fleet interface {
	Steer(ctx context.Context, ref, text string, mode artifacts.Mode) (artifacts.Receipt, error)
	Park(ctx context.Context, ref string) (artifacts.Run, error)
	Stop(ctx context.Context, ref string) (artifacts.Run, error)
	Resume(ctx context.Context, ref string, spec runtime.ResumeSpec) (artifacts.Run, error)
	Retarget(ctx context.Context, ref, text string) (artifacts.Receipt, error)
	Fork(ctx context.Context, ref string, spec runtime.ForkSpec) (artifacts.Run, error)
	Reply(ctx context.Context, request, text string) (artifacts.Receipt, error)
}

// atOnce is how many runs one order acts on at a time.
const atOnce = 16

// DoneMsg tells what became of an order.
type DoneMsg struct {
	Notice ui.NoticeMsg
	// Drafts is the order's text, if some run did not get it.
	Drafts map[string]string
	// Created is the id of the run that a fork made from Source.
	Source, Created string
}

// Courier carries out orders. Those for one run go in the order in which they were given.
type Courier struct {
	fleet Fleet
	// last holds, for each run, what closes when its latest order is finished.
	last map[string]chan struct{}
}

// NewCourier returns a courier.
func NewCourier(fleet Fleet) *Courier { return &Courier{fleet, map[string]chan struct{}{}} }

// Send returns the command that carries out the order, and ends in a DoneMsg.
func (c *Courier) Send(ctx context.Context, order ui.Order) tea.Cmd {
	fleet, finished := c.fleet, make(chan struct{})
	earlier := make([]chan struct{}, len(order.Targets))
	for i, target := range order.Targets {
		earlier[i], c.last[target.ID] = c.last[target.ID], finished
	}
	return func() tea.Msg {
		defer close(finished)
		results, slots := make([]result, len(order.Targets)), make(chan struct{}, atOnce)
		var group sync.WaitGroup
		for i, target := range order.Targets {
			slots <- struct{}{}
			group.Go(func() {
				defer func() { <-slots }()
				// A stop must never wait behind an order that is stuck.
				if earlier[i] != nil && order.Verb != artifacts.Stop {
					<-earlier[i]
				}
				results[i] = carry(ctx, fleet, order, target)
			})
		}
		group.Wait()
		return report(order, results)
	}
}

type result struct {
	// did is the verb in the past tense.
	did, created string
	err          error
}

func carry(ctx context.Context, fleet Fleet, order ui.Order, target ui.Target) result {
	told := func(did string) func(artifacts.Receipt, error) result {
		return func(receipt artifacts.Receipt, err error) result {
			if err == nil && receipt.State == artifacts.ReceiptFailed {
				err = errors.New(receipt.Reason)
			}
			return result{did: did, err: err}
		}
	}
	switch verb := order.Verb; {
	case verb == artifacts.Resume, verb == artifacts.Steer && target.AtRest:
		_, err := fleet.Resume(ctx, target.ID, runtime.ResumeSpec{Text: order.Text})
		return result{did: "Resumed", err: err}
	case verb == artifacts.Steer:
		return told("Steered")(fleet.Steer(ctx, target.ID, order.Text, order.Mode))
	case verb == artifacts.Retarget:
		return told("Retargeted")(fleet.Retarget(ctx, target.ID, order.Text))
	case verb == artifacts.Reply:
		return told("Replied to")(fleet.Reply(ctx, order.Request, order.Text))
	case verb == artifacts.Park:
		_, err := fleet.Park(ctx, target.ID)
		return result{did: "Parked", err: err}
	case verb == artifacts.Stop:
		_, err := fleet.Stop(ctx, target.ID)
		return result{did: "Stopped", err: err}
	case verb == artifacts.Fork:
		run, err := fleet.Fork(ctx, target.ID, runtime.ForkSpec{Text: order.Text})
		return result{did: "Forked " + run.Label() + " from", created: run.ID, err: err}
	default:
		return result{err: fmt.Errorf("the dashboard does not know the verb %q", verb)}
	}
}

func report(order ui.Order, results []result) DoneMsg {
	var errs []error
	for _, r := range results {
		if r.err != nil {
			errs = append(errs, r.err)
		}
	}
	whom := order.Targets[0].Label
	if len(results) > 1 {
		whom = words.Count(len(results), "run")
	}
	if len(errs) == 0 {
		text := results[0].did + " " + whom
		if order.Skipped > 0 {
			text += fmt.Sprintf("; skipped %d that cannot %s now", order.Skipped, order.Verb)
		}
		return DoneMsg{Notice: ui.NoticeMsg{Text: text}, Source: order.Targets[0].ID, Created: results[0].created}
	}
	text := errors.Join(errs...).Error()
	if len(results) > 1 {
		text = fmt.Sprintf("%s failed for %d of %s: %s", words.Title(string(order.Verb)), len(errs), whom, text)
	}
	for _, draft := range order.Drafts {
		if draft != "" {
			text += " (your text is kept as a draft)"
			break
		}
	}
	return DoneMsg{Notice: ui.NoticeMsg{Tone: ui.Failure, Text: text}, Drafts: order.Drafts}
}
