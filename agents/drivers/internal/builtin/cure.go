package builtin

import (
	"cmp"
	"context"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// smallWindow stands for a window that is unknown, when a refusal is judged by the request's size.
const smallWindow = 32_768

// cure changes a conversation that a provider refuses, and would refuse at every resume.
type cure struct {
	fits func(*llm.RefusalError) bool
	// says tells the user what is done.
	says string
	// omits is what it leaves out. A cure that leaves out nothing compacts.
	omits omission
}

// cures has those that lose least first.
func (c *conversation) cures() []cure {
	h := c.history
	return []cure{
		{
			says: "the model's earlier thinking is left out", omits: omission{Thinking: true},
			fits: func(r *llm.RefusalError) bool { return r.Cause == failure.StaleThinking && h.replies() > 0 },
		},
		{
			says: "the latest pictures are left out", omits: omission{NewPictures: true},
			fits: func(r *llm.RefusalError) bool {
				return (r.Cause == failure.Picture || r.Unexplained()) && c.model.Sees && sendsPictures(h.newSteps())
			},
		},
		{
			says: "the conversation is compacted",
			fits: func(r *llm.RefusalError) bool {
				return isTooLarge(r, c.model, h.window(c.fixedTokens)) && h.replies() > 0
			},
		},
		{
			// After a change of model, pictures that one provider took may be what the next refuses.
			says: "all the pictures are left out", omits: omission{Pictures: true},
			fits: func(r *llm.RefusalError) bool {
				return (r.Cause == failure.Picture || r.Cause == failure.TooLarge || r.Unexplained()) && c.model.Sees && sendsPictures(h.allSteps())
			},
		},
	}
}

// isTooLarge judges by the request's size too, since no list of wordings is complete.
func isTooLarge(refusal *llm.RefusalError, model config.Model, tokens int64) bool {
	return refusal.Cause == failure.TooLarge || refusal.Unexplained() && tokens > cmp.Or(model.Context, smallWindow)/2
}

func (c *conversation) try(ctx context.Context, cure cure, refusal *llm.RefusalError) error {
	notice := artifacts.Notice{Kind: artifacts.NoticeWarning, Text: cure.says + ", after this refusal: " + refusal.Message}
	if err := c.record(artifacts.Event{Notice: &notice}); err != nil {
		return err
	}
	if cure.omits != (omission{}) {
		c.history.omit(cure.omits)
		return nil
	}
	// The window may be far smaller than we were told.
	return c.compact(ctx, min(c.roomToKeep(), c.history.window(c.fixedTokens)/3))
}

// incurable is the error of a refusal that no cure is left for.
func incurable(refusal *llm.RefusalError) *agents.ProviderError {
	if refusal.Cause == failure.TooLarge {
		refusal.Message += " (resume with a model that has a larger window, or launch a shorter task)"
	}
	return refusal.ProviderError
}
