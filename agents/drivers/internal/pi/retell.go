package pi

import (
	"errors"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// entry is a line of a session's file. Each type has some of the fields.
type entry struct {
	Type, ID, Timestamp string
	Cwd, Name, Summary  string
	Provider, Model     string
	Usage               tokens
	Message             savedMessage
}

type savedMessage struct {
	message
	ToolCallID string
	IsError    bool
	Details    struct {
		Patch string
		Todos []todo
	}
	// Command is one that the person ran with "!".
	Command string
}

// Retell also masks the keys that the person's turns have left in the run's own folder.
func (Handover) Retell(spec agents.Spec, since agents.Bookmark) ([]artifacts.Event, error) {
	r := reteller{Retelling: child.NewRetelling(spec.Settings)}
	err := r.Read(since, func(line []byte, isNew bool) {
		if isNew {
			r.take(child.Decode[entry](line))
		}
	})
	return r.Events(r.leaf + "@" + since.File), errors.Join(err, child.MaskRecords(spec))
}

type reteller struct {
	*child.Retelling
	// leaf is the id of the latest entry, and provider and model are those of the latest reply.
	leaf, provider, model string
}

func (r *reteller) take(entry entry) {
	r.Time, _ = time.Parse(time.RFC3339, entry.Timestamp) // Without one, the event gets the time of its writing.
	if entry.ID != "" && entry.Type != "session" {
		r.leaf = entry.ID
	}
	switch entry.Type {
	case "message":
		r.message(entry.Message)
	case "compaction":
		r.count(entry.Usage, r.provider, r.model, true)
		r.Compacted(entry.Summary)
	case "branch_summary":
		r.count(entry.Usage, r.provider, r.model, true)
	case "usage":
		r.count(entry.Usage, entry.Provider, entry.Model, true)
	}
}

func (r *reteller) message(message savedMessage) {
	switch message.Role {
	case "user":
		r.Typed(message.text())
	case "bashExecution":
		r.Typed("!" + message.Command)
	case "assistant":
		r.provider, r.model = message.Provider, message.Model
		reply := artifacts.Assistant{Model: r.provider + "/" + r.model, Cut: message.StopReason == "aborted" || message.StopReason == "error"}
		for _, block := range message.blocks() {
			reply.Parts = append(reply.Parts, block.part())
		}
		r.Replied(reply)
		r.count(message.Usage, r.provider, r.model, false)
	case "toolResult":
		result := artifacts.ToolResult{Call: message.ToolCallID, Output: message.text(), Failed: message.IsError}
		call, _ := r.Open(result.Call)
		result.Diff = diffOf(call, result.Failed, message.Details.Patch)
		r.End(result)
		if items, found := todosIn(call.Name, message.Details.Todos); found {
			r.Todos(items)
		}
	}
}

func (r *reteller) count(counts tokens, provider, model string, aside bool) {
	usage := counts.callUsage(model)
	if usage.Tokens() == 0 {
		return
	}
	if usage.CostUSD == nil {
		usage = r.Priced(provider, usage)
	}
	usage.Model, usage.Aside = provider+"/"+model, aside
	r.Used(usage)
}
