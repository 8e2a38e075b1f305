package child

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/fileview"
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
	// Command is set if the batch is one message that runs a command. Text is that message.
	Command *Invocation
}

// Outbox follows pending messages on their way. One is first handed to the CLI, then joins its
// conversation, and is delivered with the next model call. Only one that has not joined is sent again.
type Outbox struct {
	filesOf    func(path string) fileview.View
	host       agents.Host
	turn       *turn
	transcript *Transcript
	meter      *Meter
	cures      *cures
	// cliName is for notices, and joinedPath is where joinedFile is.
	cliName, joinedPath string
	// hasCommands is set if muster runs the CLI's slash commands, isWhole if the agent may run them, and commands once they are known.
	hasCommands, isWhole bool
	commands             commandList

	// origin is the conversation that the messages go to.
	origin Origin
	// taken is set once the present process has taken a message. From then on, starting again could repeat work.
	taken  bool
	handed []string
	joined []string
	// replay holds the messages of a conversation that is gone, which open the new one.
	replay []artifacts.Message
	// word tells the model, at the start of the next turn, why the last one was cut.
	word string
}

// Take returns the pending messages that the CLI does not have yet, if there are any. A command
// goes alone, and one that cannot join a turn is left for the next.
func (o *Outbox) Take() (Batch, bool) { return o.take(false) }

func (o *Outbox) take(opensTurn bool) (Batch, bool) {
	if o.turn.cutting || o.turn.curing {
		return Batch{}, false
	}
	var batch Batch
	for _, message := range o.host.Pending() {
		if slices.Contains(o.handed, message.ID) || slices.Contains(o.joined, message.ID) {
			continue
		}
		command, invocation, isCommand := o.commandIn(message)
		if !isCommand {
			batch.IDs = append(batch.IDs, message.ID)
			batch.add(o.asText(message), message.Images)
			continue
		}
		if len(batch.IDs) == 0 && (opensTurn || command.Steers) {
			batch = Batch{IDs: []string{message.ID}, Text: message.Text, Images: message.Images, Command: &invocation}
			break
		}
	}
	o.handed = append(o.handed, batch.IDs...)
	o.meter.unsent += len(batch.Text)
	return batch, len(batch.IDs) > 0
}

func (b *Batch) add(text string, images []string) {
	if b.Text != "" {
		b.Text += "\n\n"
	}
	b.Text += text
	b.Images = append(b.Images, images...)
}

func (o *Outbox) firstBatch() Batch {
	if !o.taken && (o.origin.Handle == "" || o.origin.Fork) {
		// What joined a conversation that was never marked is not in the one that is taken up.
		o.joined = nil
	}
	o.handed = nil
	var batch Batch
	for _, message := range o.replay {
		batch.add(message.Prompt(), message.Images)
	}
	if o.cures.refused[failure.Picture] {
		batch.Images = nil
	}
	if o.word != "" {
		batch.add(o.word, nil)
		o.word = ""
	}
	pending, ok := o.take(batch.Text == "")
	if pending.Command != nil && batch.Text != "" {
		o.handed, ok = nil, false // It must go alone, so it follows as a steer.
	}
	if ok {
		batch.IDs, batch.Command = pending.IDs, pending.Command
		batch.add(pending.Text, pending.Images)
	}
	if batch.Text == "" {
		batch.Text = goOn
	}
	return batch
}

// Pending returns how many messages wait for the model.
func (o *Outbox) Pending() int { return len(o.host.Pending()) }

// Joined tells that the CLI has put a batch with these ids in its conversation.
func (o *Outbox) Joined(ids ...string) {
	o.taken, o.replay = true, nil
	o.joined = append(o.joined, ids...)
}

// Requested tells that the conversation, which stands at handle, is going to the model.
func (o *Outbox) Requested(handle string) {
	// The handle comes first, so that no delivered message is in a conversation that cannot be found.
	o.Mark(handle)
	o.host.Progress()
	if len(o.joined) > 0 {
		o.turn.check(o.host.Delivered(o.joined...))
		o.joined = nil
	}
}

// Mark records where the conversation stands, for a resume or a fork.
func (o *Outbox) Mark(handle string) {
	here := Origin{Handle: handle}
	if here != o.origin {
		o.origin = here
		o.transcript.record(artifacts.Event{Handle: &artifacts.Handle{ID: handle}})
	}
}

// moveTo has the next process take up another conversation.
func (o *Outbox) moveTo(handle string) {
	o.origin = Origin{Handle: handle, Fork: o.origin.Fork && handle != ""}
}

// SaveJoined leaves word for a later runner. An id that stays in the file is harmless once delivered.
func (o *Outbox) SaveJoined() {
	if len(o.joined) > 0 {
		o.turn.check(writeFile(o.joinedPath, []byte(strings.Join(o.joined, "\n"))))
	}
}

func (o *Outbox) loadJoined() {
	data, _ := os.ReadFile(o.joinedPath) // most runs have none
	o.joined = strings.Fields(string(data))
}

// prepareReplay has a new conversation begin with all that the run was told in an earlier one.
func (o *Outbox) prepareReplay() {
	if o.origin.Handle != "" || o.replay != nil {
		return
	}
	begun := false
	for event, err := range o.host.History() {
		o.turn.check(err)
		begun = begun || event.Handle != nil
		receipt := event.Receipt
		if receipt == nil || receipt.State != artifacts.ReceiptDelivered || receipt.Message == nil {
			continue
		}
		// A command that was done before there was a conversation is no part of one.
		if _, _, isCommand := o.commandIn(*receipt.Message); begun || !isCommand {
			o.replay = append(o.replay, *receipt.Message)
		}
	}
	o.meter.forget()
	if o.replay != nil && !o.cures.refused[failure.Picture] {
		o.transcript.Notice(artifacts.NoticeWarning, o.cliName+" no longer has the conversation, so the run starts again from its task")
	}
}

// Image is a picture, ready for a protocol.
type Image struct {
	MediaType string
	Base64    string
}

// ReadImages reads a batch's pictures. One that cannot be sent becomes a note in the batch's text, since
// its message would otherwise fail the run at every resume.
func (o *Outbox) ReadImages(batch *Batch) []Image {
	var images []Image
	for _, path := range batch.Images {
		data, mediaType, err := files.Picture(o.filesOf(path), path, maxImage)
		if err != nil {
			note := "a picture is left out: " + err.Error()
			o.transcript.Notice(artifacts.NoticeWarning, note)
			batch.add("["+note+"]", nil)
			continue
		}
		images = append(images, Image{MediaType: mediaType, Base64: base64.StdEncoding.EncodeToString(data)})
	}
	return images
}
