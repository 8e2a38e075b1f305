package codex

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
)

// protocol speaks with one app-server.
type protocol struct {
	*child.Session
	from child.Origin

	sent      int
	callbacks map[string]func(result, *rpcError)

	thread, model, provider string
	subscription            bool
	// turn is the id of the turn in progress, once Codex has started it.
	turn string
	// changes holds the files of each patch that has not ended, since its approval does not name them.
	changes map[string][]change
	// answer is the text of the latest model call. spoke is set if the call in progress has any.
	answer string
	spoke  bool
	// replied is set once the model call in progress has a reply in the log.
	replied bool
	// counted is the thread's total of tokens when usage was last recorded.
	counted int64
	// resetsAt is when a plan's limit that has been reached resets, in seconds since 1970.
	resetsAt int64
}

func dial(session *child.Session, from child.Origin) child.Protocol {
	return &protocol{Session: session, from: from, callbacks: map[string]func(result, *rpcError){}, changes: map[string][]change{}}
}

func (p *protocol) call(method string, params any, then func(result, *rpcError)) {
	p.sent++
	id := strconv.Itoa(p.sent)
	if then != nil {
		p.callbacks[id] = then
	}
	p.Send(outgoing{ID: json.RawMessage(id), Method: method, Params: params})
}

// must is a call whose refusal ends the run.
func (p *protocol) must(method string, params any, then func(result)) {
	p.call(method, params, func(result result, err *rpcError) {
		if err != nil {
			p.Check(p.Errorf("refused %s: %s", method, err.Message))
		} else if then != nil {
			then(result)
		}
	})
}

func (p *protocol) Begin(batch child.Batch) {
	p.answer, p.spoke, p.replied = "", false, false
	clear(p.changes)
	params := p.turnParams(batch)
	if params.Effort = p.Spec.Launch.Thinking; params.Effort == "off" {
		params.Effort = "none"
	}
	p.must("turn/start", params, nil)
}

func (p *protocol) Steer() {
	if p.turn == "" {
		return
	}
	if batch, ok := p.Take(); ok {
		p.steer(batch)
	}
}

// steer ignores a refusal, which means that the turn has ended. The messages then stay pending.
func (p *protocol) steer(batch child.Batch) {
	params := p.turnParams(batch)
	params.ExpectedTurnID = p.turn
	p.call("turn/steer", params, nil)
}

func (p *protocol) turnParams(batch child.Batch) turnParams {
	params := turnParams{ThreadID: p.thread, ClientID: p.clientID(batch), Input: []input{{Type: "text", Text: batch.Text}}}
	for _, path := range batch.Images {
		params.Input = append(params.Input, input{Type: "localImage", Path: path})
	}
	return params
}

func (p *protocol) Interrupt() {
	if p.turn != "" {
		p.call("turn/interrupt", turnParams{ThreadID: p.thread, TurnID: p.turn}, nil)
	}
}

func (p *protocol) Receive(line []byte) {
	message := child.Decode[incoming](line)
	switch {
	case message.Method == "":
		if then := p.callbacks[string(message.ID)]; then != nil {
			delete(p.callbacks, string(message.ID))
			then(message.Result, message.Error)
		}
	case message.ID != nil:
		p.serve(message.ID, message.Method, message.Params)
	case message.Params.ThreadID == "" || message.Params.ThreadID == p.thread:
		p.notified(message.Method, message.Params)
	}
}

func (p *protocol) notified(method string, params params) {
	switch method {
	case "turn/started":
		p.turn = params.Turn.ID
		if p.Cutting() {
			p.Interrupt()
		}
		p.Steer()
	case "item/agentMessage/delta":
		p.Delta(params.Delta, false)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		p.Delta(params.Delta, true)
	case "item/commandExecution/outputDelta", "item/fileChange/patchUpdated", "item/plan/delta":
		p.Progress()
	case "item/started":
		p.startItem(params.Item)
	case "item/completed":
		p.endItem(params.Item)
	case "serverRequest/resolved":
		p.Withdraw(string(params.RequestID))
	case "thread/tokenUsage/updated":
		p.count(params)
	case "model/rerouted":
		p.Notice(artifacts.NoticeWarning, "codex went from "+p.model+" to "+params.ToModel)
		p.model = params.ToModel
	case "account/rateLimits/updated":
		p.noteLimits(params.RateLimits.Primary, params.RateLimits.Secondary)
	case "error":
		// Retries are the runtime's, and on a built-in provider only an interrupt ends Codex's own.
		if params.WillRetry && p.turn != "" {
			p.Abandon(p.failure(params.Error))
		}
	case "turn/completed":
		p.endTurn(params)
	}
}

func (p *protocol) count(params params) {
	usage := params.TokenUsage
	// A resume repeats the last event, and so can news of the rate limits.
	repeated := p.turn == "" || params.TurnID != p.turn || usage.Total.TotalTokens == p.counted
	if p.counted = usage.Total.TotalTokens; repeated {
		return
	}
	if !p.spoke {
		p.answer = ""
	}
	p.spoke, p.replied = false, false
	p.EndReply()
	last := usage.Last
	p.Used(p.Priced(p.provider, artifacts.CallUsage{
		Model: p.model, Output: last.OutputTokens, CacheRead: last.CachedInputTokens, CacheWrite: last.CacheWriteInputTokens,
		Input:       max(0, last.InputTokens-last.CachedInputTokens-last.CacheWriteInputTokens),
		WindowLimit: usage.ModelContextWindow, Estimate: p.subscription,
	}))
}

func (p *protocol) noteLimits(primary, secondary limitWindow) {
	p.resetsAt = primary.ResetsAt
	if secondary.UsedPercent >= 100 {
		p.resetsAt = max(p.resetsAt, secondary.ResetsAt)
	}
}

func (p *protocol) endTurn(params params) {
	p.turn = ""
	switch {
	case p.Cutting():
		// An interrupt leaves the commands running.
		p.call("thread/backgroundTerminals/clean", turnParams{ThreadID: p.thread}, func(result, *rpcError) { p.Finish("", nil) })
	case params.Turn.Status == "completed":
		p.Finish(p.answer, nil)
	case params.Turn.Status == "failed":
		p.Finish("", p.failure(params.Turn.Error))
	default:
		p.Finish("", p.Errorf("ended its turn as %s", params.Turn.Status))
	}
}

func (p *protocol) failure(err turnError) error {
	// The message of an error that Codex would retry says only that it is reconnecting.
	failure := agents.ProviderError{Message: err.Message}
	if strings.HasPrefix(err.Message, "Reconnecting") {
		failure.Message = cmp.Or(err.AdditionalDetails, err.Message)
	}
	if strings.Contains(failure.Message, "max_output_tokens") {
		return child.LengthError()
	}
	for _, details := range child.Decode[map[string]struct{ HTTPStatusCode int }](err.CodexErrorInfo) {
		failure.Status = details.HTTPStatusCode
	}
	switch child.Decode[string](err.CodexErrorInfo) {
	case "usageLimitExceeded":
		failure.Failure, failure.RetryAfter = agents.RateLimited, child.UntilReset(p.resetsAt)
		if strings.Contains(failure.Message, "billing") {
			failure.Failure, failure.RetryAfter = agents.OutOfCredit, 0
		}
	case "rateLimitExceeded":
		failure.Failure = agents.RateLimited
	case "unauthorized":
		failure.Failure = agents.Unauthorized
	case "modelNotFound":
		failure.Failure = agents.ModelNotFound
	case "apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded":
		failure.Failure = agents.OutOfCredit
	case "badRequest", "contextWindowExceeded", "sessionBudgetExceeded", "tooManyDenials", "sandboxError",
		"cyberPolicy", "bioPolicy", "misalignmentPolicyViolation", "inferenceHookDenied":
		failure.Failure = agents.Rejected
	}
	return p.ProviderError(failure)
}
