package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
)

// sentFile holds the ids of our messages by the uuid of their batch. Claude Code does not wait for us,
// so a runner can die with no receipt for a message that is in the conversation.
const sentFile = "sent.json"

// sentBatches keeps that file.
type sentBatches struct {
	*child.Session
	ids map[string][]string
}

func (b *sentBatches) note(uuid string, ids []string) {
	if len(ids) == 0 {
		return
	}
	b.ids[uuid] = ids
	data, err := json.Marshal(b.ids)
	b.Check(err)
	b.WriteFile(sentFile, data)
}

// findJoined looks for the batches of the last process in Claude Code's transcript. What cannot be found
// or read is sent again, since to repeat a message is better than to lose it.
func (b *sentBatches) findJoined(session string) {
	if b.Outbox.Pending() == 0 {
		return
	}
	data, _ := os.ReadFile(filepath.Join(b.Spec.Dir, sentFile))
	sent := child.Decode[map[string][]string](data)
	transcript := b.openTranscript(session)
	if transcript == nil {
		return
	}
	defer transcript.Close()
	for line, err := range files.Lines(transcript) {
		if err != nil || len(sent) == 0 {
			return
		}
		entry := child.Decode[struct {
			UUID       string
			Attachment struct {
				Source string `json:"source_uuid"`
			}
		}](line)
		if uuid := cmp.Or(entry.Attachment.Source, entry.UUID); sent[uuid] != nil {
			b.Outbox.Joined(sent[uuid]...)
			b.ids[uuid] = sent[uuid]
			delete(sent, uuid)
		}
	}
}

func (b *sentBatches) openTranscript(session string) *os.File {
	projects := filepath.Join(homeOf(b.Spec.Env), "projects")
	folders, _ := b.Spec.Files().ReadDir(projects) // with none, there is no transcript
	for _, folder := range folders {
		if file, _, err := files.Open(b.Spec.Files(), filepath.Join(projects, folder.Name(), session+".jsonl")); err == nil {
			return file
		}
	}
	return nil
}
