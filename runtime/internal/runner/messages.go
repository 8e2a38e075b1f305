package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// messageQueue decides which of the messages in a run's log are due. It is safe for concurrent use.
// Its exported methods are described on agents.Host.
type messageQueue struct {
	log     *liveLog
	steered chan struct{}

	mu sync.Mutex
	// released holds the ids of the follow-ups that are due.
	released []string
}

func newMessageQueue(log *liveLog) *messageQueue {
	return &messageQueue{log: log, steered: make(chan struct{}, 1)}
}

func (q *messageQueue) Pending() []artifacts.Message {
	pending := q.log.status().Pending
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(pending), func(message artifacts.Message) bool {
		return message.Mode == artifacts.ModeFollowUp && !slices.Contains(q.released, message.ID)
	})
}

func (q *messageQueue) Steered() <-chan struct{} { return q.steered }

func (q *messageQueue) Delivered(ids ...string) error {
	return q.log.update(func(status artifacts.Status) []artifacts.Event {
		var events []artifacts.Event
		for _, message := range status.Pending {
			if slices.Contains(ids, message.ID) {
				events = append(events, messageReceipt(message, artifacts.ReceiptDelivered, ""))
			}
		}
		return events
	})
}

// signal tells the driver that Pending may have grown.
func (q *messageQueue) signal() { wait.Wake(q.steered) }

// releaseFollowUps is called when the agent would finish. It reports whether a message gives it more
// to do. Follow-ups wait until no other message does.
func (q *messageQueue) releaseFollowUps() bool {
	if len(q.Pending()) > 0 {
		return true
	}
	pending := q.log.status().Pending
	q.mu.Lock()
	defer q.mu.Unlock()
	q.released = nil
	for _, message := range pending {
		q.released = append(q.released, message.ID)
	}
	return len(pending) > 0
}

// sayOnce queues a message of the runtime's own, unless one with this key was queued and still holds.
func (q *messageQueue) sayOnce(key, text string) error {
	prefix := artifacts.OncePrefix + key + "@"
	defer q.signal()
	return q.log.update(func(status artifacts.Status) []artifacts.Event {
		if slices.ContainsFunc(status.Told, func(id string) bool { return strings.HasPrefix(id, prefix) }) {
			return nil
		}
		return []artifacts.Event{sayWithID(fmt.Sprint(prefix, status.Run.Seq), text)}
	})
}

// checkNoneWaits sends the agent back for a message that came too early to cut the checks.
func (q *messageQueue) checkNoneWaits(context.Context, *string) error {
	if len(q.Pending()) > 0 {
		return errSentBack
	}
	return nil
}

// hasUrgentMessage reports whether a message waits that goes before any request.
func hasUrgentMessage(status artifacts.Status) bool {
	return slices.ContainsFunc(status.Pending, func(message artifacts.Message) bool { return message.Mode == artifacts.ModeNow })
}

func messageReceipt(message artifacts.Message, state artifacts.ReceiptState, reason string) artifacts.Event {
	receipt := artifacts.Receipt{ID: message.ID, State: state, Reason: reason, Message: &message}
	switch message.Origin {
	case artifacts.FromSteer:
		receipt.Verb = artifacts.Steer
	case artifacts.FromRetarget:
		receipt.Verb = artifacts.Retarget
	case artifacts.FromTask, artifacts.FromMuster, artifacts.FromPerson:
	}
	return artifacts.Event{Receipt: &receipt}
}

// Queue returns the event that queues a message for the agent.
func Queue(message artifacts.Message) artifacts.Event {
	return messageReceipt(message, artifacts.ReceiptQueued, "")
}

// say returns the event that queues a message of the runtime's own.
func say(text string) artifacts.Event { return sayWithID(artifacts.NewCommandID(), text) }

func sayWithID(id, text string) artifacts.Event {
	return Queue(artifacts.Message{ID: id, Origin: artifacts.FromMuster, Mode: artifacts.ModeSteer, Text: text})
}
