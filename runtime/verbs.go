package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/config/suggest"
	"github.com/agent-muster/muster/runtime/internal/routing"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// cutPatience is how long a message that cuts the agent's work is followed, for a receipt that is final.
const cutPatience = 2 * time.Second

// Refusal says why a verb cannot act on a run as it stands, or returns nil. It does no I/O.
func Refusal(run artifacts.Run, verb artifacts.Verb) error { return runner.Refusal(run, verb) }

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
	for run, err := range f.changesOf(ctx, runID) {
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
	return f.bringToRest(ctx, ref, artifacts.Stop)
}

func (f *Fleet) bringToRest(ctx context.Context, ref string, verb artifacts.Verb) (artifacts.Run, error) {
	status, err := f.load(ref)
	if err != nil || runner.IsMoot(status.Run, verb) {
		return status.Run, err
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
}

// Resume queues a run that is parked, lost, failed or done, with the same id and conversation.
func (f *Fleet) Resume(ctx context.Context, ref string, spec ResumeSpec) (artifacts.Run, error) {
	status, err := f.load(ref)
	if err != nil {
		return artifacts.Run{}, err
	} else if err := Refusal(status.Run, artifacts.Resume); err != nil {
		return status.Run, err
	}
	command := artifacts.Command{Verb: artifacts.Resume}
	if spec.Text != "" {
		if command.Text, err = checkText("text", spec.Text); err != nil {
			return status.Run, err
		}
	}
	if command.Model, err = f.modelChange(status.Launch, spec.Model, "chosen at the resume"); err != nil {
		return status.Run, err
	}
	return f.act(ctx, status, command)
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
	model, thinking, err := routing.Resolve(launch.Driver, name, launch.Model, settings, f.site.Env)
	if err != nil {
		return nil, err
	}
	return &artifacts.ModelChange{Model: model, Thinking: cmp.Or(thinking, launch.Thinking), Reason: reason}, nil
}

// ParkAll parks every live run that can be parked.
func (f *Fleet) ParkAll(ctx context.Context) ([]artifacts.Run, error) {
	return f.bringAllToRest(ctx, artifacts.Park, func(run artifacts.Run) bool { return run.State.Live() })
}

// StopAll stops every run that has not ended, the parked and the lost included.
func (f *Fleet) StopAll(ctx context.Context) ([]artifacts.Run, error) {
	return f.bringAllToRest(ctx, artifacts.Stop, func(run artifacts.Run) bool { return !run.State.Ended() && run.State != artifacts.Unreadable })
}

func (f *Fleet) bringAllToRest(ctx context.Context, verb artifacts.Verb, take func(artifacts.Run) bool) ([]artifacts.Run, error) {
	runs, err := f.runsWhere(take)
	if err != nil {
		return nil, err
	}
	faults := make([]error, len(runs))
	// The queued go first, or they would start in the slots that the others free.
	for _, queued := range []bool{true, false} {
		var all sync.WaitGroup
		for i, run := range slices.Clone(runs) {
			if (run.State == artifacts.Queued) != queued {
				continue
			}
			all.Go(func() {
				if runs[i], faults[i] = f.bringToRest(ctx, run.ID, verb); faults[i] != nil {
					// One that ended by itself in the meantime is at rest all the same.
					if now, err := f.Get(run.ID); err == nil && now.State.Ended() {
						runs[i], faults[i] = now, nil
					}
				}
			})
		}
		all.Wait()
	}
	return succeeded(runs, faults)
}

// ResumeAll resumes every run that is parked or lost, in the order of their launches.
func (f *Fleet) ResumeAll(ctx context.Context, spec ResumeSpec) ([]artifacts.Run, error) {
	runs, err := f.runsWhere(func(run artifacts.Run) bool { return run.State == artifacts.Parked || run.State == artifacts.Lost })
	if err != nil {
		return nil, err
	}
	faults := make([]error, len(runs))
	for i, run := range runs {
		if runs[i], err = f.Resume(ctx, run.ID, spec); err != nil {
			faults[i] = fmt.Errorf("resume %s: %w", run.ID, err)
		}
	}
	return succeeded(runs, faults)
}

func succeeded(runs []artifacts.Run, faults []error) ([]artifacts.Run, error) {
	kept := []artifacts.Run{}
	for i, run := range runs {
		if faults[i] == nil {
			kept = append(kept, run)
		}
	}
	return kept, errors.Join(faults...)
}
