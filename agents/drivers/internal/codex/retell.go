package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/saved"
	"github.com/agent-muster/muster/agents/internal/toolargs"
	"github.com/agent-muster/muster/artifacts"
)

// maxBases bounds a chain of forks, which a damaged file could close into a ring.
const maxBases = 100

// record is a line of a thread's file. Each type has some of the fields.
type record struct {
	Type, Timestamp string
	Ordinal         int64
	Payload         struct {
		Type, Model string
		Turn        string `json:"turn_id"`
		Item        savedItem
		Usage       savedTokens
		Info        struct {
			Last  savedTokens `json:"last_token_usage"`
			Total savedTokens `json:"total_token_usage"`
		}

		// A thread that an earlier Codex began has these in place of items.
		Message, Name, Arguments, Input string
		Call                            string `json:"call_id"`
		Output                          child.Content
	}
}

type savedTokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
}

// savedItem is an item as the file has it, which is not as the app-server sends it.
type savedItem struct {
	Type, ID, Status, Source string
	Content                  child.Content
	Summary                  []string `json:"summary_text"`

	Command  []string
	Output   string `json:"aggregated_output"`
	ExitCode int    `json:"exit_code"`
	Changes  map[string]struct {
		Type, Content string
		Diff          string `json:"unified_diff"`
	}

	Server, Tool, Query, Path string
	Arguments                 json.RawMessage
	Result                    struct{ Content child.Content }
	Error                     struct{ Message string }
}

// Retell implements agents.Handover.
func (Handover) Retell(spec agents.Spec, since agents.Bookmark) ([]artifacts.Event, error) {
	r := reteller{Retelling: child.NewRetelling(spec.Settings), model: spec.Launch.Model}
	err := r.thread(since, math.MaxInt64, 0)
	return r.Events(r.meta.ID + "@" + r.turn), err
}

type reteller struct {
	*child.Retelling
	meta        threadMeta
	model, turn string
	// replied is set once the latest model call has a reply in the transcript.
	replied bool
	// hasRecords is set if each call has a record of its usage, which comes before its tools run. Otherwise
	// there are only the counts, of which total is the latest.
	hasRecords bool
	total      savedTokens
}

// thread retells a file up to the record with the ordinal end. From a fork's start, its base comes first.
func (r *reteller) thread(since agents.Bookmark, end int64, depth int) error {
	var meta threadMeta
	err := saved.Walk(since.File, func(_ int, line []byte) bool {
		meta = metaOf(line)
		return false
	})
	if err != nil {
		return err
	}
	if since.Lines == 0 && meta.Base.Thread != "" && depth < maxBases {
		home := filepath.Join(since.File, "..", "..", "..", "..", "..")
		base, err := rolloutOf(home, meta.Base.Thread)
		if err == nil {
			err = r.thread(agents.Bookmark{File: base}, min(end, meta.Base.End), depth+1)
		}
		if err != nil {
			r.Warn("the transcript lacks the turns from before a fork: " + err.Error())
		}
	}
	r.meta = meta
	return r.Read(since, func(line []byte, isNew bool) {
		if record := child.Decode[record](line); record.Ordinal < end {
			r.take(record, isNew)
		}
	})
}

func (r *reteller) take(record record, isNew bool) {
	payload := record.Payload
	r.Time, _ = time.Parse(time.RFC3339, record.Timestamp) // Without one, the event gets the time of its writing.
	switch {
	case record.Type == "turn_context":
		r.model = cmp.Or(payload.Model, r.model)
	case payload.Type == "task_started":
		r.turn = payload.Turn
	case payload.Type == "token_count":
		if isNew && !r.hasRecords && payload.Info.Total != r.total {
			r.count(payload.Info.Last)
		}
		r.total = cmp.Or(payload.Info.Total, r.total)
	case !isNew:
	case record.Type == "token_usage_record":
		r.hasRecords, r.model = true, cmp.Or(payload.Model, r.model)
		r.count(payload.Usage)
	case record.Type == "compacted":
		r.Compacted("")
	case payload.Type == "function_call" && payload.Name == "update_plan":
		r.Todos(child.Decode[struct{ Plan plan }]([]byte(payload.Arguments)).Plan.items())
	case r.meta.Mode != "paginated":
		r.earlierKind(record)
	case payload.Type == "item_completed":
		r.item(payload.Item)
	}
}

func (r *reteller) say(part artifacts.Part) {
	r.replied = true
	r.Replied(artifacts.Assistant{Model: r.model, Parts: []artifacts.Part{part}})
}

// start gives a call a reply of its own, if the model said nothing with it.
func (r *reteller) start(call artifacts.ToolCall) {
	if r.replied {
		r.Start(call)
	} else {
		r.say(artifacts.Part{Call: &call})
	}
}

func (r *reteller) typed(text string) {
	r.replied = false
	r.Typed(text)
}

func (r *reteller) item(it savedItem) {
	failed := it.Status == "failed" || it.Status == "declined"
	switch it.Type {
	case "UserMessage":
		r.typed(string(it.Content))
	case "AgentMessage":
		r.say(artifacts.Part{Text: string(it.Content)})
	case "Reasoning":
		r.Replied(artifacts.Assistant{Model: r.model, Parts: []artifacts.Part{{Text: strings.Join(it.Summary, "\n\n"), Thinking: true}}})
	case "CommandExecution":
		call := commandCall(it.ID, commandLine(it.Command))
		if it.Source == "user_shell" {
			r.typed("!" + call.Subject)
			return
		}
		r.start(call)
		r.End(artifacts.ToolResult{Call: it.ID, Output: it.Output, Failed: failed, Note: child.ExitNote(it.ExitCode)})
	case "FileChange":
		patch := item{Type: "fileChange", ID: it.ID}
		for _, path := range slices.Sorted(maps.Keys(it.Changes)) {
			file := change{Path: path, Diff: cmp.Or(it.Changes[path].Diff, it.Changes[path].Content)}
			file.Kind.Type = it.Changes[path].Type
			patch.Changes = append(patch.Changes, file)
		}
		for i, call := range toolCalls(patch) {
			result := artifacts.ToolResult{Call: call.ID, Failed: failed}
			if !failed {
				result.Diff = patch.Changes[i].hunks()
			}
			r.start(call)
			r.End(result)
		}
	default:
		kinds := map[string]string{"McpToolCall": "mcpToolCall", "WebSearch": "webSearch", "ImageView": "imageView"}
		sent := item{Type: kinds[it.Type], ID: it.ID, Server: it.Server, Tool: it.Tool, Query: it.Query, Path: it.Path, Arguments: it.Arguments}
		for _, call := range toolCalls(sent) {
			r.start(call)
			r.End(artifacts.ToolResult{Call: call.ID, Output: string(it.Result.Content) + it.Error.Message, Failed: failed})
		}
	}
}

// commandLine takes the model's command out of the shell that Codex puts around it.
func commandLine(words []string) string {
	if len(words) == 3 && (words[1] == "-lc" || words[1] == "-c") {
		return words[2]
	}
	return strings.Join(words, " ")
}

// earlierKind takes a record of a thread whose file has the model's raw calls, and no items.
func (r *reteller) earlierKind(record record) {
	switch payload := record.Payload; payload.Type {
	case "user_message":
		r.typed(payload.Message)
	case "agent_message":
		r.say(artifacts.Part{Text: payload.Message})
	case "function_call", "custom_tool_call":
		call := artifacts.ToolCall{ID: payload.Call, Name: payload.Name, Args: cmp.Or(payload.Arguments, payload.Input)}
		args := toolargs.Parse([]byte(payload.Arguments))
		if line := cmp.Or(args.Text("cmd"), args.Text("command"), commandLine(child.Decode[[]string](args["command"]))); line != "" {
			call = commandCall(call.ID, line)
		}
		r.start(call)
	case "function_call_output", "custom_tool_call_output":
		r.End(artifacts.ToolResult{Call: payload.Call, Output: string(payload.Output)})
	}
}

// count prices a call as protocol.record does.
func (r *reteller) count(counts savedTokens) {
	if counts.Input+counts.Output == 0 {
		return
	}
	usage := r.Priced(r.meta.Provider, artifacts.CallUsage{
		Model: r.model, Input: max(0, counts.Input-counts.CacheRead-counts.CacheWrite), Output: counts.Output,
		CacheRead: counts.CacheRead, CacheWrite: counts.CacheWrite,
	})
	if usage.CostUSD == nil {
		usage = r.Priced(builtinProvider, usage)
		usage.Estimate = usage.CostUSD != nil
	}
	r.Used(usage)
}
