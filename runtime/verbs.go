package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// cutPatience is how long a message that cuts the agent's work is followed, for a receipt that is final.
const cutPatience = 2 * time.Second

// Steer sends a run a message. The receipt is the first, except that a steer in the mode now is
// followed for a moment. A run that is parked or lost keeps the message until it is resumed.
func (f *Fleet) Steer(ctx context.Context, ref, text string, mode artifacts.Mode) (artifacts.Receipt, error) {
	modes := []string{string(artifacts.ModeSteer), string(artifacts.ModeFollowUp), string(artifacts.ModeNow)}
	if mode = cmp.Or(mode, artifacts.ModeSteer); !slices.Contains(modes, string(mode)) {
		return artifacts.Receipt{}, fmt.Errorf("the mode %q is not steer, follow-up or now%s", mode, suggest.Hint(string(mode), modes))
	}
	return f.tell(ctx, ref, artifacts.Command{Verb: artifacts.Steer, Text: text, Mode: mode})
}

// Retarget gives a run a new objective, and cuts what it is doing. It resumes a run that is at rest.
func (f *Fleet) Retarget(ctx context.Context, ref, text string) (artifacts.Receipt, error) {
	return f.tell(ctx, ref, artifacts.Command{Verb: artifacts.Retarget, Text: text, Mode: artifacts.ModeNow})
}

func (f *Fleet) tell(ctx context.Context, ref string, command artifacts.Command) (receipt artifacts.Receipt, err error) {
	if command.Text, err = checkText("text", command.Text); err != nil {
		return receipt, err
	}
	status, err := f.load(ref)
	if err != nil {
		return receipt, err
	}
	if receipt, err = f.send(ctx, status, command); err != nil || command.Mode != artifacts.ModeNow || status.Run.State == artifacts.Queued {
		return receipt, err
	}
	ctx, cancel := context.WithTimeout(ctx, cutPatience)
	defer cancel()
	if final, _ := f.AwaitReceipt(ctx, status.Run.ID, receipt.ID); final.State == artifacts.ReceiptFailed { // Otherwise it is still queued.
		return final, errors.New(final.Reason)
	} else if final.State == artifacts.ReceiptDelivered {
		return final, nil
	}
	return receipt, nil
}

// AwaitReceipt follows a message until it is delivered or has failed. For a run that comes to rest
// with the message kept, the receipt is still queued.
func (f *Fleet) AwaitReceipt(ctx context.Context, ref, id string) (artifacts.Receipt, error) {
	runID, err := f.resolve(ref)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	for run, err := range f.changesOf(ctx, runID, nil) {
		if err != nil {
			return artifacts.Receipt{}, err
		}
		at := slices.IndexFunc(run.Steers, func(steer artifacts.SteerStatus) bool { return steer.ID == id })
		if at < 0 {
			break
		}
		if steer := run.Steers[at]; steer.State != artifacts.ReceiptQueued || !run.State.Live() {
			message := artifacts.Message{ID: id, Origin: artifacts.FromSteer, Mode: steer.Mode, Text: steer.Text}
			return artifacts.Receipt{ID: id, Verb: artifacts.Steer, State: steer.State, Reason: steer.Reason, Message: &message}, nil
		}
	}
	return artifacts.Receipt{}, fmt.Errorf("run %s has no recent steer %s; muster status %[1]s lists them", runID, id)
}

// Park ends a run's processes and keeps its conversation, requests and queued steers. It returns once the run is at rest.
func (f *Fleet) Park(ctx context.Context, ref string) (artifacts.Run, error) {
	return f.bringToRest(ctx, ref, artifacts.Park)
}

// Stop ends a run for good, and keeps its transcript and its partial answer. It returns once the run
// is at rest. A run that has ended already stays as it is.
func (f *Fleet) Stop(ctx context.Context, ref string) (artifacts.Run, error) {
	run, err := f.bringToRest(ctx, ref, artifacts.Stop)
	if err == nil {
		f.site.RecountAbove(ctx, run)
	}
	return run, err
}

func (f *Fleet) bringToRest(ctx context.Context, ref string, verb artifacts.Verb) (artifacts.Run, error) {
	status, err := f.load(ref)
	switch {
	case err != nil:
		return status.Run, err
	case len(f.site.Store.Inbox(status.Run.ID)) > 0:
		// A sender died before its command was taken. That comes first, and may wake the run.
	case runner.IsMoot(status.Run, verb) && verb == artifacts.Stop:
		return status.Run, f.site.StopChildren(ctx, status.Launch)
	case runner.IsMoot(status.Run, verb):
		return status.Run, nil
	}
	return f.act(ctx, status, artifacts.Command{Verb: verb})
}

// act sends a command, and returns the run as it is afterwards.
func (f *Fleet) act(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Run, error) {
	if _, err := f.send(ctx, status, command); err != nil {
		return status.Run, err
	}
	return f.Get(status.Run.ID)
}

// ResumeSpec says what changes as a run is resumed.
type ResumeSpec struct {
	// Text is sent to the agent as a steer.
	Text  string
	Model string
	// Budget changes the limits that it names.
	Budget artifacts.Budget
}

// Resume queues a run that is parked, lost, failed or done, with the same id and conversation.
func (f *Fleet) Resume(ctx context.Context, ref string, spec ResumeSpec) (artifacts.Run, error) {
	status, err := f.load(ref)
	if err != nil {
		return artifacts.Run{}, err
	} else if err := Refusal(status.Run, artifacts.Resume); err != nil && (isForeign(status.Run) || !status.Run.State.Live()) {
		return status.Run, err
	}
	command := artifacts.Command{Verb: artifacts.Resume}
	if spec.Text != "" {
		if command.Text, err = checkText("text", spec.Text); err != nil {
			return status.Run, err
		}
	}
	if err := checkBudget(spec.Budget); err != nil {
		return status.Run, err
	} else if spec.Budget != (artifacts.Budget{}) {
		command.Budget = &spec.Budget
	}
	if command.Model, err = f.modelChange(status.Launch, spec.Model, "chosen at the resume"); err != nil {
		return status.Run, err
	}
	return f.act(ctx, status, command)
}

// Move puts a run on another model, from its next call on. A run that waits for a usage limit goes on at once.
func (f *Fleet) Move(ctx context.Context, ref, model string) (artifacts.Run, error) {
	status, err := f.load(ref)
	if err != nil {
		return artifacts.Run{}, err
	} else if err := Refusal(status.Run, artifacts.Move); err != nil {
		return status.Run, err
	} else if model == "" {
		return status.Run, errors.New("the model is empty; muster models lists them")
	}
	change, err := f.modelChange(status.Launch, model, "moved by the supervisor")
	if err != nil {
		return status.Run, err
	}
	return f.act(ctx, status, artifacts.Command{Verb: artifacts.Move, Model: change})
}

// send gives a run a command. An unfinished child that it wakes takes its tree along, since nothing
// else would use the child's result.
func (f *Fleet) send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	if isForeign(status.Run) {
		command.ID = artifacts.NewCommandID()
		return f.pi.Send(ctx, status.Run.ID, command)
	}
	receipt, err := f.site.Send(ctx, status, command)
	wakes := command.Verb == artifacts.Resume || command.Verb == artifacts.Reply || command.Verb == artifacts.Retarget
	if err != nil || !wakes || !suspended(status.Run) {
		return receipt, err
	}
	for _, id := range status.Launch.Ancestors {
		if above, err := f.site.Store.Load(id); err == nil && suspended(above.Run) {
			if _, err := f.site.Send(ctx, above, artifacts.Command{Verb: artifacts.Resume}); err != nil && f.isSuspended(id) {
				return receipt, fmt.Errorf("run %s goes on, but %s above it does not: %w", status.Run.ID, id, err)
			}
			break // It resumes those below it.
		}
	}
	return receipt, nil
}

func suspended(run artifacts.Run) bool {
	return run.State == artifacts.Parked || run.State == artifacts.Lost
}

func (f *Fleet) isSuspended(id string) bool {
	status, err := f.site.Store.Load(id)
	return err == nil && suspended(status.Run)
}

// modelChange resolves the model that a run is to go on with. It returns nil if name is empty.
func (f *Fleet) modelChange(launch artifacts.Launch, name, reason string) (*artifacts.ModelChange, error) {
	if name == "" {
		return nil, nil //nolint:nilnil // No change.
	}
	settings, err := config.Load(f.site.Paths, launch.Cwd)
	if err != nil {
		return nil, err
	}
	if launch.Driver == artifacts.DriverWorkflow {
		return nil, errors.New("a workflow calls no model itself; name one of its children, which muster list shows")
	}
	router := f.router(settings)
	next, err := router.Resolve(launch.Driver, name, launch.Model)
	if err == nil {
		err = router.Usable(routing.Route{Driver: launch.Driver, Model: next.Model}, agents.Definition{})
	}
	if err != nil {
		return nil, err
	} else if launch.Budget.MaxCost > 0 && !router.Priced(launch.Driver, next.Model) {
		return nil, routing.ErrNoPrice(next.Model)
	}
	return &artifacts.ModelChange{Model: next.Model, Thinking: cmp.Or(next.Thinking, launch.Thinking), Reason: reason}, nil
}
