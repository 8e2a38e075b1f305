package orders

import (
	"context"
	"errors"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

// Fleet is the runtime's verbs.
type Fleet interface {
	WorkVerbs
	MarkVerbs
	PullVerbs
	Move(ctx context.Context, ref, model string) (artifacts.Run, error)
	SteerWith(ctx context.Context, ref string, spec runtime.SteerSpec) (artifacts.Receipt, error)
	Park(ctx context.Context, ref string) (artifacts.Run, error)
	Stop(ctx context.Context, ref string) (artifacts.Run, error)
	Resume(ctx context.Context, ref string, spec runtime.ResumeSpec) (artifacts.Run, error)
	Retarget(ctx context.Context, ref, text string) (artifacts.Receipt, error)
	Fork(ctx context.Context, ref string, spec runtime.ForkSpec) (artifacts.Run, error)
	Reply(ctx context.Context, request, text string) (artifacts.Receipt, error)
	AllowInProject(ctx context.Context, request string) (artifacts.Receipt, error)
}

// Save answers an approval with "always", for every run of the project. Its order's text is what that covers.
const Save artifacts.Verb = "save"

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

// Sender carries out orders. Those for one run go in the order in which they were given.
type Sender struct {
	fleet Fleet
	// keys are named in what is reported.
	keys *keys.Map
	// last holds, for each run, a channel that is closed when its latest order is finished.
	last map[string]chan struct{}
}

// NewSender returns a sender that acts on the fleet.
func NewSender(fleet Fleet, bindings *keys.Map) *Sender {
	return &Sender{fleet, bindings, map[string]chan struct{}{}}
}

// Send returns the command that carries out the order, and ends in a DoneMsg.
func (s *Sender) Send(ctx context.Context, order ui.Order) tea.Cmd {
	finished := make(chan struct{})
	earlier := make([]chan struct{}, len(order.Targets))
	for i, target := range order.Targets {
		earlier[i], s.last[target.ID] = s.last[target.ID], finished
	}
	return func() tea.Msg {
		defer close(finished)
		width := atOnce
		if order.Verb == Apply || order.Verb == Discard || order.Verb == Keep {
			// They share a repository, and their order decides which apply conflicts.
			width = 1
		}
		results, slots := make([]result, len(order.Targets)), make(chan struct{}, width)
		var group sync.WaitGroup
		for i, target := range order.Targets {
			slots <- struct{}{}
			group.Go(func() {
				defer func() { <-slots }()
				// A stop must never wait behind an order that is stuck.
				if earlier[i] != nil && order.Verb != artifacts.Stop {
					<-earlier[i]
				}
				results[i] = s.perform(ctx, order, target)
			})
		}
		group.Wait()
		for i, target := range order.Targets {
			results[i].err = s.reword(results[i].err, target)
		}
		return report(order, results)
	}
}

// reword puts a key in the place of an error's command. It keeps a command that raises a limit if the resume
// key would not ask for that limit.
func (s *Sender) reword(err error, target ui.Target) error {
	if err == nil {
		return nil
	}
	if _, raises := advice.Raises(target.ID, err); raises && !target.AtLimit {
		return err
	}
	return errors.New(advice.Reword(s.keys, target.ID, err))
}

type result struct {
	// did is the verb in the past tense.
	did, created string
	// summary is the runtime's own account. If set, it is shown instead of did, and stays on screen.
	summary string
	err     error
}

// steered says what a steer did, in the past tense.
func steered(spec runtime.SteerSpec, receipt artifacts.Receipt) string {
	switch {
	case len(spec.Images) > 0:
		return "Sent " + words.Count(len(spec.Images), "picture") + " to"
	case receipt.Verb == artifacts.Resume:
		return "Resumed"
	default:
		return "Steered"
	}
}

func (s *Sender) perform(ctx context.Context, order ui.Order, target ui.Target) result {
	fleet := s.fleet
	told := func(did string) func(artifacts.Receipt, error) result {
		return func(receipt artifacts.Receipt, err error) result {
			if err == nil {
				err = receipt.Err()
			}
			return result{did: did, err: err}
		}
	}
	switch order.Verb {
	case artifacts.Steer:
		spec := runtime.SteerSpec{Text: order.Text, Mode: order.Mode, Images: order.Images, Resume: target.AtRest}
		receipt, err := fleet.SteerWith(ctx, target.ID, spec)
		if err == nil && receipt.State == artifacts.ReceiptQueued && receipt.Reason != "" {
			return result{summary: "The message to " + target.Label + " is kept, and " + receipt.Reason}
		}
		return told(steered(spec, receipt))(receipt, err)
	case artifacts.Resume:
		_, err := fleet.Resume(ctx, target.ID, runtime.ResumeSpec{Text: order.Text, Budget: order.Budget})
		return result{did: "Resumed", err: err}
	case artifacts.Retarget:
		return told("Retargeted")(fleet.Retarget(ctx, target.ID, order.Text))
	case artifacts.Reply:
		return told("Replied to")(fleet.Reply(ctx, order.Request, order.Text))
	case Save:
		saved := told("")(fleet.AllowInProject(ctx, order.Request))
		saved.summary = "Saved for the project: " + order.Text + ". To take it back: muster allowed"
		return saved
	case artifacts.Park:
		_, err := fleet.Park(ctx, target.ID)
		return result{did: "Parked", err: err}
	case artifacts.Stop:
		_, err := fleet.Stop(ctx, target.ID)
		return result{did: "Stopped", err: err}
	case artifacts.Fork:
		run, err := fleet.Fork(ctx, target.ID, runtime.ForkSpec{Text: order.Text})
		return result{did: "Forked " + run.Label() + " from", created: run.ID, err: err}
	case artifacts.Move:
		_, err := fleet.Move(ctx, target.ID, order.Text)
		return result{summary: "Moved " + target.Label + " to " + order.Text, err: err}
	case Push, Fix:
		return s.performPull(ctx, order, target)
	case Archive, Unarchive, Rename:
		return s.performMark(ctx, order, target)
	default:
		return s.performWork(ctx, order, target)
	}
}
