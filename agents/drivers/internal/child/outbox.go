package child

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/artifacts"
)

const (
	goOn = "Go on from where you were."
	// joinedFile lists the messages that a cut left in the conversation before the model was sent them.
	joinedFile = "joined"
	maxImage   = 20 << 20
)

// Batch is the messages that go to a CLI as one, so that the same model call has them all.
type Batch struct {
	// IDs is empty for muster's own word to go on.
	IDs    []string
	Text   string
	Images []string
}

// outbox follows pending messages on their way. One is first handed to the CLI, then joins its
// conversation, and is delivered with the next model call. Only one that has not joined is sent again.
type outbox struct {
	handed []string
	joined []string
	// replay holds the messages of a conversation that is gone, which open the new one.
	replay []artifacts.Message
	// word tells the model, at the start of the next turn, why the last one was cut.
	word string
}

// Take returns the pending messages that the CLI does not have yet, if there are any.
func (s *Session) Take() (Batch, bool) {
	if s.turn.cutting || s.turn.curing {
		return Batch{}, false
	}
	var batch Batch
	for _, message := range s.host.Pending() {
		if !slices.Contains(s.outbox.handed, message.ID) && !slices.Contains(s.outbox.joined, message.ID) {
			batch.IDs = append(batch.IDs, message.ID)
			batch.add(message.Prompt(), message.Images)
		}
	}
	s.outbox.handed = append(s.outbox.handed, batch.IDs...)
	s.Meter.unsent += len(batch.Text)
	return batch, len(batch.IDs) > 0
}

func (b *Batch) add(text string, images []string) {
	if b.Text != "" {
		b.Text += "\n\n"
	}
	b.Text += text
	b.Images = append(b.Images, images...)
}

func (s *Session) firstBatch() Batch {
	if !s.active && (s.origin.Handle == "" || s.origin.Fork) {
		// What joined a conversation that was never marked is not in the one that is taken up.
		s.outbox.joined = nil
	}
	s.outbox.handed = nil
	var batch Batch
	for _, message := range s.outbox.replay {
		batch.add(message.Prompt(), message.Images)
	}
	if s.WasRefused(failure.Picture) {
		batch.Images = nil
	}
	if s.outbox.word != "" {
		batch.add(s.outbox.word, nil)
		s.outbox.word = ""
	}
	if pending, ok := s.Take(); ok {
		batch.IDs = pending.IDs
		batch.add(pending.Text, pending.Images)
	}
	if batch.Text == "" {
		batch.Text = goOn
	}
	return batch
}

// Pending returns how many messages wait for the model.
func (s *Session) Pending() int { return len(s.host.Pending()) }

// Joined tells that the CLI has put a batch with these ids in its conversation.
func (s *Session) Joined(ids ...string) {
	s.active, s.outbox.replay = true, nil
	s.outbox.joined = append(s.outbox.joined, ids...)
}

// Requested tells that the conversation, which stands at handle, is going to the model.
func (s *Session) Requested(handle string) {
	// The handle comes first, so that no delivered message is in a conversation that cannot be found.
	s.Mark(handle)
	s.host.Progress()
	if len(s.outbox.joined) > 0 {
		s.Check(s.host.Delivered(s.outbox.joined...))
		s.outbox.joined = nil
	}
}

// SaveJoined leaves word for a later runner. An id that stays in the file is harmless once delivered.
func (s *Session) SaveJoined() {
	if len(s.outbox.joined) > 0 {
		s.WriteFile(joinedFile, []byte(strings.Join(s.outbox.joined, "\n")))
	}
}

func (s *Session) loadJoined() {
	data, _ := os.ReadFile(filepath.Join(s.Spec.Dir, joinedFile)) // most runs have none
	s.outbox.joined = strings.Fields(string(data))
}

// prepareReplay has a new conversation begin with all that the run was told in an earlier one.
func (s *Session) prepareReplay() {
	if s.origin.Handle != "" || s.outbox.replay != nil {
		return
	}
	for event, err := range s.host.History() {
		s.Check(err)
		if receipt := event.Receipt; receipt != nil && receipt.State == artifacts.ReceiptDelivered && receipt.Message != nil {
			s.outbox.replay = append(s.outbox.replay, *receipt.Message)
		}
	}
	s.Meter.forget()
	if s.outbox.replay != nil && !s.WasRefused(failure.Picture) {
		s.Notice(artifacts.NoticeWarning, s.cli.Name+" no longer has the conversation, so the run starts again from its task")
	}
}

// Image is a picture, ready for a protocol.
type Image struct {
	MediaType string
	Base64    string
}

// ReadImages reads a batch's pictures. One that cannot be sent becomes a note in the batch's text, since
// its message would otherwise fail the run at every resume.
func (s *Session) ReadImages(batch *Batch) []Image {
	var images []Image
	for _, path := range batch.Images {
		data, mediaType, err := files.Picture(path, maxImage)
		if err != nil {
			note := "a picture is left out: " + err.Error()
			s.Notice(artifacts.NoticeWarning, note)
			batch.add("["+note+"]", nil)
			continue
		}
		images = append(images, Image{MediaType: mediaType, Base64: base64.StdEncoding.EncodeToString(data)})
	}
	return images
}
