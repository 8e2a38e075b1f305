package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// row is a line of a session's file. Each type has some of the fields.
type row struct {
	Type, Subtype, UUID, Timestamp string
	Cwd, Entrypoint                string

	IsSidechain, IsMeta, IsCompactSummary bool
	IsAbortedMidStream, IsAPIErrorMessage bool

	Message struct {
		ID, Model string
		// Content is a string or a list of blocks.
		Content json.RawMessage
		Usage   tokens
	}
	ToolUseResult json.RawMessage
	Attachment    struct {
		Type, CommandMode string
		Prompt            child.Content
	}
}

// costState is the row in which Claude Code adds up a session as it exits.
type costState struct {
	Type                string
	TotalCostUSD        float64
	HasUnknownModelCost bool
	ModelUsage          map[string]struct{ OutputTokens int64 }
}

func (c costState) output() (total int64) {
	for _, model := range c.ModelUsage {
		total += model.OutputTokens
	}
	return total
}

func (r row) blocks() []block {
	if text := child.Decode[string](r.Message.Content); text != "" {
		return []block{{Type: "text", Text: text}}
	}
	return child.Decode[[]block](r.Message.Content)
}

// typed returns what the person wrote, if the row is theirs. Claude Code puts its own words in the user's voice too.
func (r row) typed() (text string, ok bool) {
	blocks := r.blocks()
	if r.IsMeta || r.IsCompactSummary || len(blocks) == 0 || blocks[0].Type == "tool_result" {
		return "", false
	}
	text = string(child.Decode[child.Content](r.Message.Content))
	switch {
	case strings.HasPrefix(text, "<command-name>"), strings.HasPrefix(text, "<command-message>"):
		return strings.TrimSpace(inTag(text, "command-name") + " " + inTag(text, "command-args")), true
	case strings.HasPrefix(text, "<bash-input>"):
		return "!" + inTag(text, "bash-input"), true
	}
	for _, own := range []string{"<local-command-", "<bash-std", "<task-notification>", "[Request interrupted by user"} {
		if strings.HasPrefix(text, own) {
			return "", false
		}
	}
	return text, true
}

func inTag(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inner, _, _ := strings.Cut(rest, "</"+tag+">")
	return inner
}

// Retell implements agents.Handover.
func (Handover) Retell(spec agents.Spec, since agents.Bookmark) ([]artifacts.Event, error) {
	r := reteller{Retelling: child.NewRetelling(spec.Settings), counted: map[string]bool{}}
	// An adopted conversation has no folder yet. Claude Code does not give its copy the to-do list.
	if spec.Dir != "" {
		r.todos = readTodos(spec)
	}
	var before, after costState
	err := r.Read(since, func(line []byte, isNew bool) {
		if isNew {
			r.take(child.Decode[row](line))
		}
		if !bytes.Contains(line, []byte(`"cost-state"`)) {
			return
		}
		if state := child.Decode[costState](line); state.Type == "cost-state" {
			after = state
			if !isNew {
				before = state
			}
		}
	})
	r.endReply()
	r.settleCost(before, after)
	if r.todos != nil {
		err = errors.Join(err, r.todos.save(spec))
	}
	session := strings.TrimSuffix(filepath.Base(since.File), ".jsonl")
	return r.Events(handleOf(session, r.position)), err
}

type reteller struct {
	*child.Retelling
	// position is the uuid of the latest message, if a fork can start from it.
	position string
	// A reply is saved as a row for each block, under one id. reply and usage are those of the id replying.
	replying string
	reply    artifacts.Assistant
	usage    artifacts.CallUsage
	// counted holds the ids of the replies whose usage was added. Results may come between a reply's rows.
	counted map[string]bool
	// todos is nil if the list is not followed.
	todos todoList
}

func (r *reteller) take(row row) {
	if row.IsSidechain {
		return
	}
	switch {
	case row.Type == "assistant":
		r.assistant(row)
	case row.Type == "user":
		r.moveTo(row, row.UUID)
		r.user(row)
	case row.Subtype == "compact_boundary":
		r.moveTo(row, "")
		r.Compacted("")
	case row.Attachment.Type == "queued_command" && cmp.Or(row.Attachment.CommandMode, "prompt") == "prompt":
		// It was typed while the agent worked.
		r.moveTo(row, "")
		r.Typed(string(row.Attachment.Prompt))
	}
}

func (r *reteller) moveTo(row row, position string) {
	if row.Message.ID == "" || row.Message.ID != r.replying {
		r.endReply()
	}
	r.position = position
	r.Time, _ = time.Parse(time.RFC3339, row.Timestamp) // Without one, the event gets the time of its writing.
}

func (r *reteller) user(row row) {
	if text, ok := row.typed(); ok {
		r.Typed(text)
	}
	for _, block := range row.blocks() {
		if block.Type != "tool_result" {
			continue
		}
		call, _ := r.Open(block.ToolUseID)
		r.End(toolResult(block, row.ToolUseResult))
		if !block.IsError {
			r.noteTodos(call, row.ToolUseResult)
		}
	}
}

func (r *reteller) assistant(row row) {
	message := row.Message
	if row.IsAPIErrorMessage || message.Model == "<synthetic>" {
		return
	}
	r.moveTo(row, row.UUID)
	r.replying, r.reply.Model, r.reply.Cut = cmp.Or(message.ID, row.UUID), message.Model, row.IsAbortedMidStream
	r.usage = artifacts.CallUsage{
		Model: message.Model, Input: message.Usage.Input, Output: message.Usage.Output,
		CacheRead: message.Usage.CacheRead, CacheWrite: message.Usage.CacheWrite, Cut: row.IsAbortedMidStream,
	}
	for _, block := range row.blocks() {
		part := artifacts.Part{Text: block.Text}
		switch block.Type {
		case "thinking":
			part = artifacts.Part{Text: block.Thinking, Thinking: true}
		case "tool_use":
			part = artifacts.Part{Call: new(toolCall(block.ID, block.Name, block.Input))}
		}
		r.reply.Parts = append(r.reply.Parts, part)
	}
}

func (r *reteller) endReply() {
	r.Replied(r.reply)
	if r.usage.Tokens() > 0 && !r.counted[r.replying] {
		r.counted[r.replying] = true
		r.Used(r.listed(r.usage))
	}
	r.replying, r.reply, r.usage = "", artifacts.Assistant{}, artifacts.CallUsage{}
}

// listed prices a call from the catalogue, or estimates it by the nearest earlier release of its model.
func (r *reteller) listed(usage artifacts.CallUsage) artifacts.CallUsage {
	usage = r.Priced("anthropic", usage)
	if usage.CostUSD == nil {
		usage.CostUSD = costAtEarlierRelease(usage, r.Priced)
		usage.Estimate = usage.CostUSD != nil
	}
	return usage
}

// settleCost shares Claude Code's own figure among the calls, by their tokens. That figure also has what
// no row shows, such as subagents. A Claude Code that was killed gives none.
func (r *reteller) settleCost(before, after costState) {
	calls := r.Calls()
	var all, output int64
	for _, call := range calls {
		all += call.Tokens()
		if !call.Cut {
			output += call.Output
		}
	}
	spent := after.TotalCostUSD - before.TotalCostUSD
	if spent <= roundingError || after.HasUnknownModelCost || after.output()-before.output() < output {
		return
	}
	if len(calls) == 0 {
		r.Used(artifacts.CallUsage{CostUSD: &spent, Aside: true})
	}
	for _, call := range calls {
		call.CostUSD, call.Estimate = new(spent*float64(call.Tokens())/float64(all)), false
	}
}
