package runtime

import (
	"cmp"
	"context"
	"fmt"
	"iter"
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
	if err := cmp.Or(Refusal(source.Run, artifacts.Fork), f.checkName(spec.Name)); err != nil {
		return artifacts.Run{}, err
	} else if !source.Begun {
		return artifacts.Run{}, fmt.Errorf("run %s has no conversation yet; wait until it starts, or launch its task again with muster run", source.Run.ID)
	}
	launch := source.Launch
	launch.Name, launch.ForkOf, launch.Task, launch.Images = spec.Name, source.Run.ID, source.Run.Task, nil
	var own []artifacts.Event
	if spec.Text != "" {
		if launch.Task, err = checkText("text", spec.Text); err != nil {
			return artifacts.Run{}, err
		}
		own = append(own, runner.Queue(artifacts.Message{ID: artifacts.NewCommandID(), Origin: artifacts.FromSteer, Mode: artifacts.ModeSteer, Text: launch.Task}))
	}
	settings, err := config.Load(f.site.Paths, launch.Cwd)
	if err != nil {
		return artifacts.Run{}, err
	}
	change, err := f.modelChange(launch, spec.Model, "chosen at the fork")
	if err != nil {
		return artifacts.Run{}, err
	} else if change != nil {
		launch.Model, launch.Thinking, launch.ModelReason = change.Model, change.Thinking, change.Reason
	}
	if err := f.site.Check(ctx, launch, settings); err != nil {
		return artifacts.Run{}, err
	}
	return f.start(launch, f.inheritance(source, own))
}

// inheritance yields the source's conversation up to its status, and then the fork's own first events.
func (f *Fleet) inheritance(source artifacts.Status, own []artifacts.Event) iter.Seq2[artifacts.Event, error] {
	return func(yield func(artifacts.Event, error) bool) {
		inherit := func(event artifacts.Event, err error) bool {
			event.Inherited = true
			return err == nil && !inConversation(event) || yield(event, err)
		}
		for event, err := range f.site.Store.Events(source.Run.ID) {
			if event.Seq > source.Run.Seq {
				break
			} else if !inherit(event, err) {
				return
			}
		}
		for _, event := range runner.CloseForFork(source) {
			if !inherit(event, nil) {
				return
			}
		}
		told := artifacts.Event{Notice: &artifacts.Notice{Kind: artifacts.NoticeInfo, Text: "forked from " + source.Run.Label()}}
		for _, event := range slices.Insert(own, 0, told) {
			if !yield(event, nil) {
				return
			}
		}
	}
}

func inConversation(event artifacts.Event) bool {
	if receipt := event.Receipt; receipt != nil {
		return receipt.Message != nil && receipt.State == artifacts.ReceiptDelivered
	}
	return event.Assistant != nil || event.ToolStart != nil || event.ToolEnd != nil || event.Compaction != nil || event.Handle != nil
}
