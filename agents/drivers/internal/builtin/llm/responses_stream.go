package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

type responsesEvent struct {
	Type     string
	Index    int `json:"output_index"`
	Delta    string
	Item     json.RawMessage
	Error    json.RawMessage
	Response struct {
		Model      string
		Error      json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Output     []json.RawMessage
		Usage      openAIUsage
	}
}

type responsesItem struct {
	Type, ID, Phase  string
	CallID           string `json:"call_id"`
	Name, Arguments  string
	Encrypted        string `json:"encrypted_content"`
	Summary, Content []struct{ Text, Refusal string }
}

type responsesReader struct {
	*draft
	// open has the items that are streaming, by their place in the output.
	open map[int]*piece
	// reasoning has the finished reasoning items, by id.
	reasoning map[string]*piece
}

func (responsesAPI) newReader(reply *draft) func([]byte) error {
	return responsesReader{reply, map[int]*piece{}, map[string]*piece{}}.read
}

func (r responsesReader) read(data []byte) error {
	event, err := decode[responsesEvent](data)
	if err != nil {
		return err
	}
	if event.Type == "error" || isSet(event.Error) {
		r.fail(data)
		return nil
	}
	r.model = cmp.Or(event.Response.Model, r.model)
	event.Response.Usage.countIn(r.draft)
	switch strings.TrimPrefix(event.Type, "response.") {
	case "output_item.added":
		r.startItem(event.Index, event.Item)
	case "output_text.delta":
		r.write(r.item(event.Index, speech), event.Delta)
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		r.write(r.item(event.Index, thinking), event.Delta)
	case "reasoning_summary_part.added":
		if thought := r.item(event.Index, thinking); thought.text.Len() > 0 {
			r.write(thought, "\n\n")
		}
	case "function_call_arguments.delta":
		r.write(r.item(event.Index, toolCall), event.Delta)
	case "output_item.done":
		r.endItem(event.Index, event.Item)
	case "completed":
		r.end(event, "completed")
	case "incomplete":
		r.end(event, "incomplete")
	case "failed":
		r.fail(event.Response.Error)
	}
	return nil
}

// item returns the item that is streaming at a place, and starts it if the server has not announced it.
func (r responsesReader) item(index int, kind pieceKind) *piece {
	if open := r.open[index]; open != nil && open.kind == kind {
		return open
	}
	// The deltas of two messages would otherwise run together on the screen.
	if n := len(r.pieces); kind == speech && n > 0 && r.pieces[n-1].seal.Phase == commentary {
		r.show(artifacts.Delta{Text: "\n\n"})
	}
	r.open[index] = r.add(kind)
	return r.open[index]
}

// startItem returns nil for an item of a type that we do not ask for.
func (r responsesReader) startItem(index int, raw json.RawMessage) (*piece, responsesItem) {
	item, _ := decode[responsesItem](raw) // The event around it was valid.
	var started *piece
	switch item.Type {
	case "message":
		started = r.item(index, speech)
		started.seal.ItemID, started.seal.Phase = item.ID, cmp.Or(item.Phase, started.seal.Phase)
	case "reasoning":
		started = r.item(index, thinking)
		r.beginThinking()
	case "function_call":
		started = r.item(index, toolCall)
		started.seal.ItemID, started.callID, started.name = item.ID, item.CallID, item.Name
	}
	return started, item
}

// endItem takes an item whole. Its text replaces the deltas, which a server may have left out.
func (r responsesReader) endItem(index int, raw json.RawMessage) {
	ended, item := r.startItem(index, raw)
	delete(r.open, index)
	r.endThinking()
	if ended == nil {
		return
	}
	texts := []string{item.Arguments}
	for _, content := range item.Content {
		texts = append(texts, content.Text)
		r.refuse(content.Refusal)
	}
	whole := strings.Join(texts, "")
	if ended.kind == thinking {
		ended.seal.Item, r.reasoning[item.ID] = raw, ended
		r.size += len(item.Encrypted)
		var summaries []string
		for _, summary := range item.Summary {
			summaries = append(summaries, summary.Text)
		}
		whole = cmp.Or(whole, strings.Join(summaries, "\n\n"))
	}
	if whole != "" {
		r.size += len(whole) - ended.text.Len()
		ended.text.Reset()
		ended.text.WriteString(whole)
	}
}

// end takes from the last event what the stream has not given: Azure has encrypted_content only there.
func (r responsesReader) end(event responsesEvent, ending string) {
	r.ending, r.closed = cmp.Or(event.Response.Incomplete.Reason, ending), true
	streamed := len(r.pieces) > 0
	for i, raw := range event.Response.Output {
		if !streamed {
			r.endItem(i, raw)
			continue
		}
		item, _ := decode[responsesItem](raw) // The event around it was valid.
		if thought := r.reasoning[item.ID]; thought != nil && !holdsReasoning(thought.seal.Item) {
			thought.seal.Item = raw
		}
	}
}
