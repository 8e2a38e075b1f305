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

func (p *protocol) noteSent(uuid string, ids []string) {
	if len(ids) == 0 {
		return
	}
	p.sent[uuid] = ids
	data, err := json.Marshal(p.sent)
	p.Check(err)
	p.WriteFile(sentFile, data)
}

// findSent looks for the batches of the last process in Claude Code's transcript. What cannot be found
// or read is sent again, since to repeat a message is better than to lose it.
func (p *protocol) findSent() {
	if p.from.Handle == "" || p.from.Fork || p.Outbox.Pending() == 0 {
		return
	}
	data, _ := os.ReadFile(filepath.Join(p.Spec.Dir, sentFile))
	sent := child.Decode[map[string][]string](data)
	transcript := p.openTranscript()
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
			p.Outbox.Joined(sent[uuid]...)
			p.sent[uuid] = sent[uuid]
			delete(sent, uuid)
		}
	}
}

func (p *protocol) openTranscript() *os.File {
	env := p.Spec.Env
	projects := filepath.Join(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(env.Get("HOME"), ".claude")), "projects")
	folders, _ := p.Spec.Files().ReadDir(projects) // with none, there is no transcript
	for _, folder := range folders {
		if file, _, err := files.Open(p.Spec.Files(), filepath.Join(projects, folder.Name(), p.session+".jsonl")); err == nil {
			return file
		}
	}
	return nil
}
