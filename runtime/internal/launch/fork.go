package launch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// ForkSpec says how a fork differs from its source. With no Text, the agent goes on from where the source is.
type ForkSpec struct {
	Text  string
	Name  string
	Model string
	// On is as in a Spec. Left out, the fork of a run in a grid goes where its source may.
	On string
}

// Fork launches a run that starts from another's conversation as it stands. The source is unchanged.
func (l *Launcher) Fork(ctx context.Context, ref string, spec ForkSpec) (artifacts.Run, error) {
	l.work.FollowMove(ref)
	source, err := l.runs.Find(ref)
	if err != nil {
		return artifacts.Run{}, err
	}
	p, err := l.PlanFork(ctx, source, spec)
	if err != nil {
		return artifacts.Run{}, err
	}
	launched, err := l.Start(ctx, p)
	return launched.Run, err
}

// PlanFork plans a fork as a top-level run, wherever its source stands.
func (l *Launcher) PlanFork(ctx context.Context, source artifacts.Status, spec ForkSpec) (p Plan, err error) {
	if err := cmp.Or(runs.Refusal(source.Run, artifacts.Fork), l.runs.Names().Check(spec.Name)); err != nil {
		return Plan{}, err
	} else if !source.Begun {
		return Plan{}, fmt.Errorf("run %s has no conversation yet; wait until it starts, or launch its task again with muster run", source.Run.Label())
	}
	p = Plan{Launch: source.Launch, Source: &source, Notes: []string{"forked from " + source.Run.Label()}}
	launch := &p.Launch
	launch.Name, launch.ForkOf, launch.Task, launch.Images = spec.Name, source.Run.ID, source.Run.Task, nil
	launch.Ancestors, launch.Key, launch.Lane, launch.Delegated = nil, "", "", false
	launch.Try = artifacts.Try{}
	launch.Plans, launch.Briefing = false, "" // The conversation has the briefing.
	if spec.Text != "" {
		if p.Text, err = runs.CheckText("text", spec.Text); err != nil {
			return Plan{}, err
		}
		launch.Task = p.Text
	} else if slices.ContainsFunc(source.Pending, func(message artifacts.Message) bool { return message.Origin == artifacts.FromRetarget }) {
		p.Text = launch.Task // The conversation does not have the new objective yet.
	}
	if p.Settings, err = config.Load(l.site.Paths, launch.Cwd); err != nil {
		return Plan{}, err
	}
	if err := l.Grid().planFork(&p, spec); err != nil {
		return Plan{}, err
	} else if !p.Leaves {
		if err := l.ChangeModel(ctx, &p, spec.Model); err != nil {
			return Plan{}, err
		}
	}
	err = l.planForkWork(ctx, &p)
	return p, err
}

// ChangeModel puts a plan on the model that was asked for, if one was. It is for a run that goes on from
// another's conversation, whose plan has the model of that conversation.
func (l *Launcher) ChangeModel(ctx context.Context, p *Plan, model string) error {
	change, err := runs.ModelChange(ctx, l.site, p.Launch, model, "the launch")
	if err != nil {
		return err
	}
	moved := artifacts.Status{Launch: p.Launch}
	moved.Apply(artifacts.Event{Model: change})
	p.Launch = moved.Launch
	return nil
}

// inherit yields the source's conversation up to its status. It reports whether yield wants more.
func (l *Launcher) inherit(source artifacts.Status, yield func(artifacts.Event, error) bool) bool {
	pass := func(event artifacts.Event, err error) bool {
		event.Inherited = true
		if source.Run.Remote != nil {
			event = WithoutPictures(event)
		}
		return err == nil && !inConversation(event) || yield(event, err)
	}
	for event, err := range l.site.Store.Events(source.Run.ID) {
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

// WithoutPictures returns an event of another machine without the paths of pictures, which would name other files here.
func WithoutPictures(event artifacts.Event) artifacts.Event {
	if event.ToolEnd != nil {
		event.ToolEnd.Images = nil
	}
	if event.Receipt != nil && event.Receipt.Message != nil {
		event.Receipt.Message.Images = nil
	}
	return event
}

func inConversation(event artifacts.Event) bool {
	if receipt := event.Receipt; receipt != nil {
		return receipt.Message != nil && receipt.State == artifacts.ReceiptDelivered
	}
	return event.Assistant != nil || event.ToolStart != nil || event.ToolEnd != nil || event.Compaction != nil ||
		event.Handle != nil || event.Todos != nil
}

// ForkPreface keeps a child that has its parent's conversation from taking itself for the parent.
const ForkPreface = "You are now a child of the agent whose conversation is above, which is only background. That agent launched you. Do this task alone, and answer:\n\n"
