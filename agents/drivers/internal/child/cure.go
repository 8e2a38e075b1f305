package child

import (
	"context"
	"errors"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
)

// Remedy is a CLI's way to mend a conversation that the provider refuses. The zero Remedy is none.
type Remedy struct {
	// Does says what is done, after "so".
	Does string
	// Start leads to Session.Finish, Session.Restart or Session.Reopen.
	Start func()
}

// cures holds the causes for which a remedy was applied: ever, and since the run last got further.
type cures struct{ refused, remedied map[failure.Cause]bool }

func (c *cures) apply(cause failure.Cause) { c.refused[cause], c.remedied[cause] = true, true }

func (c *cures) gotFurther() { clear(c.remedied) }

// Compaction is the remedy in which start has the CLI compact its conversation.
func Compaction(start func()) Remedy {
	return Remedy{Does: "the conversation is compacted", Start: start}
}

// StartOverWithoutPictures is the remedy of a CLI that cannot take a picture out of its conversation.
func (s *Session) StartOverWithoutPictures() Remedy {
	return Remedy{Does: "the run starts again from its task, without its pictures", Start: func() {
		s.Outbox.word = "The provider refused a picture, so this is a new conversation without the pictures. Do not open any. " +
			"The files may already hold some of your work."
		s.Reopen("")
	}}
}

// CompactOrStartOver is Protocol.Remedy for a CLI whose only means is to compact its conversation.
func (s *Session) CompactOrStartOver(cause failure.Cause, compact func()) Remedy {
	switch cause {
	case failure.TooLarge:
		return Compaction(compact)
	case failure.Picture:
		return s.StartOverWithoutPictures()
	}
	return Remedy{}
}

// WasRefused reports whether the provider has refused this conversation for a cause that has a remedy.
func (s *Session) WasRefused(cause failure.Cause) bool { return s.cures.refused[cause] }

// remedyFor returns the remedy for the error of the last attempt. Each is tried once, until the run gets further.
func (s *Session) remedyFor(err error) (Remedy, bool) {
	_, refused := errors.AsType[*agents.ProviderError](err)
	if !refused || s.turn.cause == "" || s.cures.remedied[s.turn.cause] {
		return Remedy{}, false
	}
	remedy := s.protocol.Remedy(s.turn.cause)
	return remedy, remedy.Start != nil
}

// cure applies a remedy for a refusal. It returns nil if the conversation should be sent again.
func (s *Session) cure(ctx context.Context, remedy Remedy, refusal error) error {
	s.cures.apply(s.turn.cause)
	s.Transcript.Notice(artifacts.NoticeWarning, "the provider refused the conversation, so "+remedy.Does+": "+refusal.Error())
	_, err := s.attempt(ctx, func() {
		s.turn.curing = true
		remedy.Start()
	})
	if errors.Is(err, errReopen) {
		return nil
	}
	return err
}

// Curing reports whether the turn is that of a remedy.
func (s *Session) Curing() bool { return s.turn.curing }
