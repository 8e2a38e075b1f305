package runtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// ForkSpec says how a fork differs from its source. With no Text, the agent goes on from where the source is.
type ForkSpec struct {
	Text  string
	Name  string
	Model string
}

// Fork launches a run that starts from another's conversation as it stands. The source is unchanged.
func (f *Fleet) Fork(ctx context.Context, ref string, spec ForkSpec) (artifacts.Run, error) {
	source, err := f.load(ref)
	if err != nil {
		return artifacts.Run{}, err
	}
	p, err := f.planFork(ctx, source, spec)
	if err != nil {
		return artifacts.Run{}, err
	}
	launched, err := f.carryOut(ctx, p)
	return launched.Run, err
}

// planFork plans a fork as a top-level run, wherever its source stands.
func (f *Fleet) planFork(ctx context.Context, source artifacts.Status, spec ForkSpec) (p plan, err error) {
	if err := cmp.Or(Refusal(source.Run, artifacts.Fork), f.checkName(spec.Name)); err != nil {
		return plan{}, err
	} else if !source.Begun {
		return plan{}, fmt.Errorf("run %s has no conversation yet; wait until it starts, or launch its task again with muster run", source.Run.ID)
	}
	p = plan{launch: source.Launch, source: &source, notes: []string{"forked from " + source.Run.Label()}}
	launch := &p.launch
	launch.Name, launch.ForkOf, launch.Task, launch.Images = spec.Name, source.Run.ID, source.Run.Task, nil
	launch.Ancestors, launch.Key, launch.Lane, launch.Delegated = nil, "", "", false
	if spec.Text != "" {
		if p.text, err = checkText("text", spec.Text); err != nil {
			return plan{}, err
		}
		launch.Task = p.text
	} else if slices.ContainsFunc(source.Pending, func(message artifacts.Message) bool { return message.Origin == artifacts.FromRetarget }) {
		p.text = launch.Task // The conversation does not have the new objective yet.
	}
	if p.settings, err = config.Load(f.site.Paths, launch.Cwd); err != nil {
		return plan{}, err
	}
	if err := f.moveHeir(&p, spec.Model); err != nil {
		return plan{}, err
	}
	err = f.planForkWork(ctx, &p)
	return p, err
}

// moveHeir puts a run that goes on from another's conversation on the model that was asked for, if one
// was. Its plan has the model of that conversation.
func (f *Fleet) moveHeir(p *plan, model string) error {
	change, err := f.modelChange(p.launch, model, "the launch")
	if err != nil {
		return err
	}
	moved := artifacts.Status{Launch: p.launch}
	moved.Apply(artifacts.Event{Model: change})
	p.launch = moved.Launch
	return nil
}

// inherit yields the source's conversation up to its status. It reports whether yield wants more.
func (f *Fleet) inherit(source artifacts.Status, yield func(artifacts.Event, error) bool) bool {
	pass := func(event artifacts.Event, err error) bool {
		event.Inherited = true
		return err == nil && !inConversation(event) || yield(event, err)
	}
	for event, err := range f.site.Store.Events(source.Run.ID) {
		if event.Seq > source.Run.Seq {
			break
		} else if !pass(event, err) {
			return false
		}
	}
	for _, event := range runner.CloseForFork(source) {
		if !pass(event, nil) {
			return false
		}
	}
	return true
}

func inConversation(event artifacts.Event) bool {
	if receipt := event.Receipt; receipt != nil {
		return receipt.Message != nil && receipt.State == artifacts.ReceiptDelivered
	}
	return event.Assistant != nil || event.ToolStart != nil || event.ToolEnd != nil || event.Compaction != nil || event.Handle != nil
}
