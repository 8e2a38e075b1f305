package llm

import (
	"cmp"
	"encoding/json"

	"github.com/agent-muster/muster/agents/drivers/internal/failure"
)

type geminiChunk struct {
	ModelVersion string
	Error        json.RawMessage
	Candidates   []struct {
		Content                     geminiContent
		FinishReason, FinishMessage string
	}
	PromptFeedback struct{ BlockReason, BlockReasonMessage string }
	UsageMetadata  struct{ PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int64 }
}

type geminiReader struct{ *draft }

func (geminiAPI) newReader(reply *draft) func([]byte) error { return geminiReader{reply}.read }

func (r geminiReader) read(data []byte) error {
	chunk, err := decode[geminiChunk](data)
	if err != nil {
		return err
	}
	if isSet(chunk.Error) {
		r.fail(data)
	}
	if blocked := chunk.PromptFeedback; blocked.BlockReason != "" {
		r.fault = &failure.Report{Code: "invalid_prompt", Message: "the prompt was blocked: " + blocked.BlockReason + " " + blocked.BlockReasonMessage}
	}
	r.model = cmp.Or(chunk.ModelVersion, r.model)
	if counts := chunk.UsageMetadata; counts.PromptTokenCount > 0 {
		r.usage = Usage{
			Input:     max(counts.PromptTokenCount-counts.CachedContentTokenCount, 0),
			Output:    counts.CandidatesTokenCount + counts.ThoughtsTokenCount,
			CacheRead: counts.CachedContentTokenCount,
		}
	}
	for _, candidate := range chunk.Candidates {
		for _, part := range candidate.Content.Parts {
			r.readPart(part)
		}
		r.ending = cmp.Or(candidate.FinishReason, r.ending)
		if endingOf(candidate.FinishReason) != complete {
			r.refuse(candidate.FinishMessage)
		}
	}
	return nil
}

// readPart joins pieces of text, but never one that has a signature: that must go back as it came.
func (r geminiReader) readPart(part geminiPart) {
	kind, text := speech, ""
	if part.Text != nil {
		text = *part.Text
	}
	switch {
	case part.Call != nil:
		kind, text = toolCall, string(part.Call.Args)
	case part.Thought:
		kind = thinking
	}
	if text == "" && part.Signature == "" && kind != toolCall {
		return
	}

	var into *piece
	n := len(r.pieces)
	if kind == toolCall || part.Signature != "" || n > 0 && r.pieces[n-1].seal.Signature != "" {
		into = r.add(kind)
	} else {
		into = r.last(kind)
	}
	if part.Call != nil {
		into.callID, into.name = part.Call.ID, part.Call.Name
	}
	into.seal.Signature = part.Signature
	r.size += len(part.Signature)
	r.write(into, text)
}
