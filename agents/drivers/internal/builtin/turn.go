package builtin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func (c *conversation) Turn(ctx context.Context) (string, error) {
	// The runtime writes to the log between turns, so only the log knows the conversation.
	c.history = newHistory()
	for event, err := range c.host.History() {
		if err != nil {
			return "", err
		}
		c.history.apply(event)
	}
	calls := c.history.openCalls(c.host.Answered())
	for {
		for _, call := range calls {
			if err := c.runCall(ctx, call); err != nil {
				return "", err
			}
		}
		reply, err := c.nextReply(ctx)
		if err != nil {
			return "", err
		}
		if calls = callsOf(reply); len(calls) == 0 {
			return reply.Text(), nil
		}
	}
}

// nextReply calls the model, making room in its window first, or afterwards if the provider asks for it.
func (c *conversation) nextReply(ctx context.Context) (artifacts.Assistant, error) {
	if c.nearlyFull() {
		if err := c.compact(ctx); err != nil {
			return artifacts.Assistant{}, err
		}
	}
	reply, err := c.callModel(ctx)
	if errors.Is(err, llm.ErrTooLarge) && c.history.replies() > 0 {
		if err = c.compact(ctx); err == nil {
			reply, err = c.callModel(ctx)
		}
	}
	if refusal, ok := errors.AsType[*agents.ProviderError](err); ok && errors.Is(err, llm.ErrTooLarge) {
		refusal.Message += " (resume with a model that has a larger window, or launch a shorter task)"
		return reply, refusal
	}
	return reply, err
}

func (c *conversation) callModel(ctx context.Context) (artifacts.Assistant, error) {
	if err := c.beforeCall(ctx); err != nil {
		return artifacts.Assistant{}, err
	}
	watcher := &watcher{host: c.host, pending: c.host.Pending()}
	request := llm.Request{
		System: c.system, Tools: c.offered, CacheKey: c.spec.Launch.ID,
		Messages: c.history.messages(watcher.pending, c.attach),
		Tokens:   c.history.window(c.fixedTokens),
	}
	for _, message := range watcher.pending {
		request.Tokens += messageTokens(message)
	}
	if err := c.warn(c.missingPictures()...); err != nil {
		return artifacts.Assistant{}, err
	}

	reply, err := c.client.Stream(ctx, request, watcher)
	if watcher.sent {
		for _, message := range watcher.pending {
			c.history.addMessage(message)
		}
	}
	if err != nil {
		return artifacts.Assistant{}, err
	}
	return c.recordReply(request, reply)
}

func (c *conversation) beforeCall(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.host.BeforeCall(ctx)
}

func (c *conversation) recordReply(request llm.Request, reply llm.Reply) (artifacts.Assistant, error) {
	assistant := artifacts.Assistant{Model: c.model.Name(), Parts: reply.Parts, Cut: reply.Unfinished != ""}
	for _, part := range assistant.Parts {
		if part.Call != nil {
			part.Call.ID = c.history.claimID(part.Call.ID)
		}
	}
	if err := c.record(artifacts.Event{Assistant: &assistant}, artifacts.Event{Usage: usageOf(c.model, request, reply)}); err != nil {
		return assistant, err
	}
	if !sameModel(c.model.ID, reply.Model) && !slices.Contains(c.spec.Settings.Models.ResponseAliases[c.model.Name()], reply.Model) {
		warning := fmt.Sprintf("asked for %s, but %.100s replied; if that is expected, add it to models.response_aliases", c.model.Name(), reply.Model)
		if err := c.warn(warning); err != nil {
			return assistant, err
		}
	}
	if assistant.Cut {
		return assistant, &artifacts.Error{Code: artifacts.CodeNoAnswer, Message: "the reply of " + c.model.Name() + " " + reply.Unfinished}
	}
	return assistant, nil
}

func usageOf(model config.Model, request llm.Request, reply llm.Reply) *artifacts.CallUsage {
	used := reply.Usage
	// A call with no counts was not free, and must not slip past the budgets.
	guessed := used == llm.Usage{}
	if guessed {
		used.Input = request.Tokens
		for _, part := range reply.Parts {
			if used.Output += tokens(len(part.Text)); part.Call != nil {
				used.Output += tokens(len(part.Call.Args))
			}
		}
	}
	usage := &artifacts.CallUsage{
		Model: model.Name(), WindowLimit: model.Context, NearLimit: reply.NearLimit, Estimate: guessed,
		Input: used.Input, Output: used.Output, CacheRead: used.CacheRead, CacheWrite: used.CacheWrite,
	}
	if model.Price != nil {
		usage.CostUSD = new(model.Price.Cost(used.Input, used.Output, used.CacheRead, used.CacheWrite))
	}
	return usage
}

// versionSuffix matches the end of a dated id, such as -2025-08-07, -20250929, -0613 or -001.
var versionSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-@](\d{4}-\d\d-\d\d|\d{8}|\d\d-\d{4}|\d\d-\d\d|\d{3,4})$`)
})

// sameModel reports whether a reply that names the model replied is from the one that was asked for.
func sameModel(asked, replied string) bool {
	if replied == "" || replied == asked {
		return true
	}
	bare := func(id string) string {
		id = strings.ToLower(id[strings.LastIndexByte(id, '/')+1:])
		return strings.TrimSuffix(strings.TrimSuffix(id, "-latest"), ":latest")
	}
	suffix, ok := strings.CutPrefix(bare(replied), bare(asked))
	return ok && (suffix == "" || versionSuffix().MatchString(suffix))
}

// watcher passes a streaming call on to the host.
type watcher struct {
	host    agents.Host
	pending []artifacts.Message
	sent    bool
}

func (w *watcher) Sent() error {
	if w.sent = true; len(w.pending) == 0 {
		return nil
	}
	ids := make([]string, len(w.pending))
	for i, message := range w.pending {
		ids[i] = message.ID
	}
	return w.host.Delivered(ids...)
}

func (w *watcher) Delta(delta artifacts.Delta) error {
	return w.host.Record(artifacts.Event{Delta: &delta})
}

func (w *watcher) Progress() { w.host.Progress() }
