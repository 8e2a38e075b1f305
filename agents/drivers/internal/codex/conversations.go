package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

// List implements agents.Handover.
func (Handover) List(env config.Env, keep func(string) bool) ([]agents.SavedConversation, []string) {
	home := homeOf(env)
	names := map[string]string{}
	_ = saved.Walk(filepath.Join(home, "session_index.jsonl"), func(_ int, line []byte) bool { // Without it, first messages serve.
		entry := child.Decode[struct {
			ID   string
			Name string `json:"thread_name"`
		}](line)
		names[entry.ID] = entry.Name
		return true
	})
	return saved.List("codex", rollouts(home), func(file saved.File) (agents.SavedConversation, error) {
		found, err := describe(file, keep, names)
		found.Live = err == nil && saved.IsID(found.Session) && filelock.Held(filepath.Join(home, "thread-writer-locks", found.Session+".lock"))
		return found, err
	})
}

func describe(file saved.File, keep func(string) bool, names map[string]string) (found agents.SavedConversation, err error) {
	var meta threadMeta
	for line, err := range file.Head() {
		if err != nil {
			return found, err
		}
		if meta.ID == "" {
			meta = metaOf(line)
			found = agents.SavedConversation{Session: meta.ID, Cwd: meta.Cwd, Title: names[meta.ID]}
			if meta.ID == "" {
				break
			}
			if !meta.byHand() || !keep(meta.Cwd) {
				return found, saved.ErrUnlisted
			}
		} else if bytes.Contains(line, []byte(`"UserMessage"`)) || bytes.Contains(line, []byte(`"user_message"`)) {
			payload := child.Decode[record](line).Payload
			found.Title = cmp.Or(string(payload.Item.Content), payload.Message)
		}
		if found.Title != "" {
			return found, nil
		}
	}
	switch {
	case meta.ID == "":
		return found, saved.ErrDamaged
	case meta.Base.Thread == "":
		return found, saved.ErrUnlisted
	}
	found.Title = names[meta.Base.Thread]
	return found, nil
}

// threadMeta is the first line of a thread's file.
type threadMeta struct {
	ID, Cwd, Originator string
	// Source is an object for a subagent, and otherwise a name.
	Source json.RawMessage
	// Begun is "user" if a person asked for the thread.
	Begun    string `json:"thread_source"`
	ForkOf   string `json:"forked_from_id"`
	Provider string `json:"model_provider"`
	Mode     string `json:"history_mode"`
	// Base is the start of another thread, which a fork has in place of a copy.
	Base struct {
		Thread string `json:"thread_id"`
		End    int64  `json:"end_ordinal_exclusive"`
	} `json:"history_base"`
}

func metaOf(line []byte) threadMeta {
	first := child.Decode[struct {
		Type    string
		Payload threadMeta
	}](withoutInstructions(line))
	if first.Type != "session_meta" {
		return threadMeta{}
	}
	return first.Payload
}

// withoutInstructions empties the 20 kB prompt in a first line, whose decoding would be most of a listing's time.
func withoutInstructions(line []byte) []byte {
	const opening = `"base_instructions":{"text":"`
	at := bytes.Index(line, []byte(opening))
	if at < 0 {
		return line
	}
	start := at + len(opening)
	for end := start; end < len(line); end++ {
		switch line[end] {
		case '\\':
			end++
		case '"':
			return slices.Concat(line[:start], line[end:])
		}
	}
	return line
}

// byHand goes by the name that the thread's client gave: Codex's terminal, today's or an earlier one, or its editor extension.
func (m threadMeta) byHand() bool {
	// A fork keeps the name that its source has, also one that a program made through an app-server.
	if m.ForkOf != "" && m.Begun == "" && child.Decode[string](m.Source) != "cli" {
		return false
	}
	return slices.Contains([]string{"codex-tui", "codex_cli_rs", "codex_vscode"}, m.Originator) && !bytes.HasPrefix(m.Source, []byte("{"))
}
