package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// AddCommand stores a command once, for as long as its run is kept, and returns it with its number. A repeat gets the first one's.
func (s *Store) AddCommand(ctx context.Context, order wire.Order) (wire.Order, error) {
	order.Number = 0
	data, err := json.Marshal(order)
	if err != nil {
		return order, err
	}
	subject := commandPrefix + order.Run + "." + order.Command.ID
	ack, err := s.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(0))
	if err == nil {
		order.Number = ack.Sequence
		return order, nil
	} else if !errors.Is(faultOf(err), ErrOvertaken) {
		return order, faultOf(err)
	}
	first, err := s.commands.GetLastMsgForSubject(ctx, subject)
	if err != nil {
		return order, faultOf(err)
	}
	return orderOf(first)
}

func orderOf(message *jetstream.RawStreamMsg) (order wire.Order, err error) {
	err = json.Unmarshal(message.Data, &order)
	order.Number = message.Sequence
	return order, err
}

// Commands returns those of a run that come after a number.
func (s *Store) Commands(ctx context.Context, run string, after uint64) (orders []wire.Order, err error) {
	for {
		message, err := s.commands.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(commandPrefix+run+".*"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return orders, nil
		} else if err != nil {
			return nil, faultOf(err)
		}
		order, err := orderOf(message)
		if err != nil {
			return nil, err
		}
		orders, after = append(orders, order), order.Number
	}
}

// DeleteCommands removes all those of a run.
func (s *Store) DeleteCommands(ctx context.Context, run string) error {
	return faultOf(s.commands.Purge(ctx, jetstream.WithPurgeSubject(commandPrefix+run+".*")))
}
