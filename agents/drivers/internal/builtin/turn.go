package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents/drivers/internal/builtin/llm"
	"github.com/agent-muster/muster/artifacts"
)

func (c *conversation) Turn(ctx context.Context) (string, error) {
	// The runtime writes to the log between turns, so only the log knows the conversation.
	c.history, c.today = newHistory(), time.Now().Format(time.DateOnly)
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
			return reply.Answer(), nil
		}
	}
}

// nextReply calls the model, making room in its window first. It tries each cure that fits a refusal once.
func (c *conversation) nextReply(ctx context.Context) (artifacts.Assistant, error) {
	if c.nearlyFull() {
		if err := c.compact(ctx, c.roomToKeep()); err != nil {
			return artifacts.Assistant{}, err
		}
	}
	untried := c.cures()
	for {
		reply, err := c.callModel(ctx)
		refusal, refused := errors.AsType[*llm.RefusalError](err)
		if !refused {
			return reply, err
		}
		next := slices.IndexFunc(untried, func(candidate cure) bool { return candidate.fits(refusal) })
		if next < 0 {
			return reply, incurable(refusal)
		}
		if err := c.try(ctx, untried[next], refusal); err != nil {
			return reply, err
		}
		untried = slices.Delete(untried, next, next+1)
	}
}

func (c *conversation) callModel(ctx context.Context) (artifacts.Assistant, error) {
	if err := c.beforeCall(ctx); err != nil {
		return artifacts.Assistant{}, err
	}
	watcher := &replyWatcher{watcher: watcher{c}, pending: c.host.Pending()}
	request := llm.Request{
		System: c.system + "\nDate: " + cmp.Or(c.history.firstDate, c.today),
		Tools:  c.offered, CacheKey: c.spec.Launch.ID, ClaimID: c.history.claimID,
		Messages: c.history.messages(watcher.pending, c.today, c.attach),
		Tokens:   c.history.window(c.fixedTokens),
	}
	for _, message := range watcher.pending {
		request.Tokens += messageTokens(message)
	}
	if err := c.warn(c.pictureWarnings()...); err != nil {
		return artifacts.Assistant{}, err
	}

	reply, err := c.client.Stream(ctx, request, watcher)
	if watcher.sent {
		for _, message := range watcher.pending {
			c.history.addMessage(message)
		}
	}
	if err != nil && reply.Paid {
		usage := cutUsage(c.model, request, reply, c.history.cached)
		return artifacts.Assistant{}, c.recordCut(usage, err)
	}
	if err != nil {
		return artifacts.Assistant{}, err
	}
	return c.recordReply(request, reply)
}

// recordCut counts a call that was paid for and failed, and returns why it failed.
func (c *conversation) recordCut(usage *artifacts.CallUsage, failed error) error {
	if err := c.record(artifacts.Event{Usage: usage}); err != nil {
		return err
	}
	return failed
}

func (c *conversation) beforeCall(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.host.BeforeCall(ctx)
}

func (c *conversation) recordReply(request llm.Request, reply llm.Reply) (artifacts.Assistant, error) {
	assistant := artifacts.Assistant{Model: c.model.Name(), Parts: reply.Parts, Cut: reply.Unfinished != "", Opaque: c.history.requestNote(c.today)}
	warnings := c.replyWarnings(reply)
	if err := c.record(artifacts.Event{Assistant: &assistant}, artifacts.Event{Usage: usageOf(c.model, request, reply)}); err != nil {
		return assistant, err
	}
	if err := c.warn(warnings...); err != nil {
		return assistant, err
	}
	if assistant.Cut {
		return assistant, &artifacts.Error{Code: artifacts.CodeNoAnswer, Message: "the reply of " + c.model.Name() + " " + reply.Unfinished}
	}
	return assistant, nil
}

// replyWarnings says what was amiss in a call that gave a reply.
func (c *conversation) replyWarnings(reply llm.Reply) []string {
	var warnings []string
	name := c.model.Name()
	if !sameModel(c.model.ID, reply.Model) && !slices.Contains(c.spec.Settings.Models.ResponseAliases[name], reply.Model) {
		warnings = append(warnings, fmt.Sprintf("asked for %s, but %.100s replied; if that is expected, add it to models.response_aliases", name, reply.Model))
	}
	// After a compaction that is expected, and the transcript shows the compaction.
	if reply.LostThinking && !c.history.justCompacted {
		warnings = append(warnings, "the instructions, the tools or a picture have changed, so "+name+" goes on without its earlier thinking")
	}
	if reply.Truncated {
		warnings = append(warnings, name+" counted far fewer tokens than it was sent, so its server may be dropping the oldest messages; "+
			"on Ollama, start the server with OLLAMA_CONTEXT_LENGTH=65536 or more")
	}
	return warnings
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
