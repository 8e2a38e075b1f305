package runs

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
	"github.com/agent-muster/muster/runtime/internal/runenv"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// cutTimeout is how long a message that cuts the agent's work is followed, for a receipt that is final.
const cutTimeout = 2 * time.Second

// Steer sends a run a message. The receipt is the first, except that a steer in the mode now is
// followed for a moment. A run that is parked or lost keeps the message until it is resumed.
func (s *Set) Steer(ctx context.Context, ref, text string, mode artifacts.Mode) (artifacts.Receipt, error) {
	return s.SteerWith(ctx, ref, SteerSpec{Text: text, Mode: mode})
}

// SteerSpec is a message for a run, with all that it can carry.
type SteerSpec struct {
	Text string
	Mode artifacts.Mode
	// Images are paths of pictures that go with the text.
	Images []string
	// Resume lets the message resume a run that is not live, and the mode then has no effect. A front end sets
	// it only if it told the user so, since a run that was parked while they typed must stay parked.
	Resume bool
}

// SteerWith is Steer for a message that may carry pictures, or resume the run.
func (s *Set) SteerWith(ctx context.Context, ref string, spec SteerSpec) (artifacts.Receipt, error) {
	command := artifacts.Command{Verb: artifacts.Steer, Text: spec.Text, Mode: cmp.Or(spec.Mode, artifacts.ModeSteer)}
	modes := []string{string(artifacts.ModeSteer), string(artifacts.ModeFollowUp), string(artifacts.ModeNow)}
	if mode := string(command.Mode); !slices.Contains(modes, mode) {
		return artifacts.Receipt{}, fmt.Errorf("the mode %q is not steer, follow-up or now%s", mode, suggest.Hint(mode, modes))
	}
	if spec.Resume {
		return s.tellOrResume(ctx, ref, command, spec.Images)
	}
	return s.tell(ctx, ref, command, spec.Images)
}

// tellOrResume is the one rule for a message that may resume: it steers a live run, and resumes any other.
func (s *Set) tellOrResume(ctx context.Context, ref string, steer artifacts.Command, images []string) (artifacts.Receipt, error) {
	run, err := s.Get(ref)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	if run.State.Live() {
		receipt, err := s.tell(ctx, run.ID, steer, images)
		if err == nil {
			return receipt, nil
		}
		now, loadErr := s.Load(run.ID)
		if endedFirst := loadErr == nil && now.Run.State.Ended(); !endedFirst {
			return receipt, err
		}
	}
	return s.tell(ctx, run.ID, artifacts.Command{Verb: artifacts.Resume, Text: steer.Text}, images)
}

// Retarget gives a run a new objective, and cuts what it is doing. It resumes a run that is at rest.
func (s *Set) Retarget(ctx context.Context, ref, text string) (artifacts.Receipt, error) {
	return s.Tell(ctx, ref, artifacts.Command{Verb: artifacts.Retarget, Text: text, Mode: artifacts.ModeNow})
}

// Tell sends a steer or a retarget. One that cuts the agent's work is followed for a moment.
func (s *Set) Tell(ctx context.Context, ref string, command artifacts.Command) (artifacts.Receipt, error) {
	return s.tell(ctx, ref, command, nil)
}

func (s *Set) tell(ctx context.Context, ref string, command artifacts.Command, images []string) (receipt artifacts.Receipt, err error) {
	if command.Text, err = CheckText("text", command.Text); err != nil {
		return receipt, err
	}
	status, err := s.Find(ref)
	if err != nil {
		return receipt, err
	}
	if command.Attached, err = s.attach(status, images); err != nil {
		return receipt, err
	}
	receipt, err = s.send(ctx, status, command)
	if err != nil || command.Mode != artifacts.ModeNow || status.Run.State == artifacts.Queued {
		return receipt, err
	}
	ctx, cancel := context.WithTimeout(ctx, cutTimeout)
	defer cancel()
	if final, _ := s.AwaitReceipt(ctx, status.Run.ID, receipt.ID); final.State == artifacts.ReceiptFailed { // Otherwise it is still queued.
		return final, errors.New(final.Reason)
	} else if final.State == artifacts.ReceiptDelivered {
		return final, nil
	}
	return receipt, nil
}

// AwaitReceipt follows a message until it is delivered or has failed. For a run that comes to rest
// with the message kept, the receipt is still queued.
func (s *Set) AwaitReceipt(ctx context.Context, ref, id string) (artifacts.Receipt, error) {
	runID, err := s.Resolve(ref)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	at := -1
	run, err := s.Watcher().Await(ctx, runID, nil, func(run artifacts.Run) bool {
		at = slices.IndexFunc(run.Steers, func(steer artifacts.SteerStatus) bool { return steer.ID == id })
		return at < 0 || run.Steers[at].State != artifacts.ReceiptQueued || !run.State.Live()
	})
	if err != nil {
		return artifacts.Receipt{}, err
	} else if at < 0 {
		return artifacts.Receipt{}, fmt.Errorf("run %s has no recent steer %s; muster status %[1]s lists them", runID, id)
	}
	steer := run.Steers[at]
	message := artifacts.Message{ID: id, Origin: artifacts.FromSteer, Mode: steer.Mode, Text: steer.Text}
	return artifacts.Receipt{ID: id, Verb: artifacts.Steer, State: steer.State, Reason: steer.Reason, Message: &message}, nil
}

// Park ends a run's processes and keeps its conversation, requests and queued steers. It returns once the run is at rest.
func (s *Set) Park(ctx context.Context, ref string) (artifacts.Run, error) {
	return s.bringToRest(ctx, ref, artifacts.Park)
}

// Stop ends a run for good, and keeps its transcript and its partial answer. It returns once the run
// is at rest. A run that has ended already stays as it is.
func (s *Set) Stop(ctx context.Context, ref string) (artifacts.Run, error) {
	return s.bringToRest(ctx, ref, artifacts.Stop)
}

func (s *Set) bringToRest(ctx context.Context, ref string, verb artifacts.Verb) (artifacts.Run, error) {
	status, err := s.Find(ref)
	if err != nil {
		return status.Run, err
	}
	return s.act(ctx, status, artifacts.Command{Verb: verb})
}

// act sends a command, and returns the run as it is afterwards.
func (s *Set) act(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Run, error) {
	if _, err := s.send(ctx, status, command); err != nil {
		return status.Run, err
	}
	return s.Get(status.Run.ID)
}

// ResumeSpec says what changes as a run is resumed.
type ResumeSpec struct {
	// Text is sent to the agent as a steer.
	Text  string
	Model string
	// Budget changes the limits that it names.
	Budget artifacts.Budget
	// On moves a run of a grid: to a host's name, labels with commas between them, "any" or "here".
	On string
}

// Resume queues a run that is parked, lost, failed or done, with the same id and conversation.
func (s *Set) Resume(ctx context.Context, ref string, spec ResumeSpec) (artifacts.Run, error) {
	status, err := s.Find(ref)
	if err != nil {
		return artifacts.Run{}, err
	} else if err := s.sourceOf(status.Run).Refusal(status.Run, artifacts.Resume); err != nil {
		return status.Run, err
	}
	if status, err = s.grid.moveTo(ctx, status, spec.On); err != nil {
		return status.Run, err
	}
	command := artifacts.Command{Verb: artifacts.Resume}
	if status.Run.Remote != nil {
		command.On = spec.On
	}
	if spec.Text != "" {
		if command.Text, err = CheckText("text", spec.Text); err != nil {
			return status.Run, err
		}
	}
	if err := CheckBudget(spec.Budget); err != nil {
		return status.Run, err
	} else if spec.Budget != (artifacts.Budget{}) {
		command.Budget = &spec.Budget
	}
	if command.Model, err = modelChangeOf(ctx, s.site, status, spec.Model, "chosen at the resume"); err != nil {
		return status.Run, err
	}
	return s.act(ctx, status, command)
}

// SteerOrResume is SteerWith for a message that may resume the run, and returns the run as it is afterwards.
// One that waits for a usage limit only keeps the message, since it will go on by itself.
func (s *Set) SteerOrResume(ctx context.Context, ref, text string) (artifacts.Run, error) {
	run, err := s.Get(ref)
	if err != nil {
		return run, err
	}
	if _, err := s.SteerWith(ctx, run.ID, SteerSpec{Text: text, Resume: run.ResumeAt.IsZero()}); err != nil {
		return run, err
	}
	return s.Get(run.ID)
}

// Move puts a run on another model, from its next call on. A run that waits for a usage limit goes on at once.
func (s *Set) Move(ctx context.Context, ref, model string) (artifacts.Run, error) {
	status, err := s.Find(ref)
	if err != nil {
		return artifacts.Run{}, err
	} else if err := s.sourceOf(status.Run).Refusal(status.Run, artifacts.Move); err != nil {
		return status.Run, err
	} else if model == "" {
		return status.Run, errors.New("the model is empty; muster models lists them")
	}
	change, err := modelChangeOf(ctx, s.site, status, model, "moved by the supervisor")
	if err != nil {
		return status.Run, err
	}
	return s.act(ctx, status, artifacts.Command{Verb: artifacts.Move, Model: change})
}

// Suspended reports whether a run is at rest with its work unfinished.
func Suspended(run artifacts.Run) bool {
	return run.State == artifacts.Parked || run.State == artifacts.Lost
}

// modelChangeOf leaves the name of the model to the run's host, if that is another machine.
func modelChangeOf(ctx context.Context, site runner.Site, status artifacts.Status, name, reason string) (*artifacts.ModelChange, error) {
	if status.Run.Remote != nil && name != "" {
		return &artifacts.ModelChange{Model: name, Reason: reason}, nil
	}
	return ModelChange(ctx, site, status.Launch, name, reason)
}

// ModelChange resolves the model that a run is to go on with. It returns nil if name is empty.
func ModelChange(ctx context.Context, site runner.Site, launch artifacts.Launch, name, reason string) (*artifacts.ModelChange, error) {
	if name == "" {
		return nil, nil //nolint:nilnil // No change.
	}
	settings, err := config.Load(site.Paths, launch.Cwd)
	if err != nil {
		return nil, err
	}
	if launch.Driver == artifacts.DriverWorkflow {
		return nil, errors.New("a workflow calls no model itself; name one of its children, which muster list shows")
	}
	site.Env = runenv.Recall(site.Env, launch)
	router := site.Router(settings).ForLaunch(ctx)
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
