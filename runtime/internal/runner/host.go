package runner

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// A run is its driver's host. The methods are described on the interface.
var _ agents.Host = (*run)(nil)

func (r *run) Record(events ...artifacts.Event) error {
	r.Progress()
	if err := r.journal.record(events...); err != nil {
		return err
	}
	for _, event := range events {
		if event.Usage != nil {
			if err := r.account(*event.Usage); err != nil {
				return err
			}
		} else if event.ToolEnd != nil {
			r.noteWork(*event.ToolEnd)
		}
		if isToolProgress(event) {
			r.advances.Add(1)
		}
		if !r.makesCalls {
			r.guardCLI(event)
		}
	}
	return nil
}

func (r *run) History() iter.Seq2[artifacts.Event, error] { return r.site.Store.Events(r.id) }

func (r *run) Pending() []artifacts.Message {
	pending := r.journal.status().Pending
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(pending), func(message artifacts.Message) bool {
		return message.Mode == artifacts.ModeFollowUp && !slices.Contains(r.released, message.ID)
	})
}

func (r *run) Steered() <-chan struct{} { return r.steered }

func (r *run) Delivered(ids ...string) error {
	return r.journal.update(func(status artifacts.Status) []artifacts.Event {
		var events []artifacts.Event
		for _, message := range status.Pending {
			if slices.Contains(ids, message.ID) {
				events = append(events, messageReceipt(message, artifacts.ReceiptDelivered, ""))
			}
		}
		return events
	})
}

func (r *run) BeforeCall(ctx context.Context) error {
	r.Progress()
	return cmp.Or(ctx.Err(), r.beforeModelCall())
}

func (r *run) Start(program agents.Program) (agents.Process, error) {
	kept, err := r.keeper()
	if err != nil {
		return nil, err
	}
	return kept.Run(program)
}
