package codex

import (
	"encoding/json"
	"strconv"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
)

// protocol speaks with one app-server.
type protocol struct {
	*child.Session
	// unconfined is that of the setup.
	unconfined bool
	opening    opening

	sent      int
	callbacks map[string]func(result, *rpcError)

	thread, model, provider string
	subscription            bool
	// signedOut is set if Codex lacks the login that OpenAI needs, and ownServer if it calls another address, which may need none.
	signedOut, ownServer bool
	// turn is the id of the turn in progress, once Codex has started it.
	turn string
	// changes holds the files of each patch that has not ended, since its approval does not name them.
	changes map[string][]change
	// mcpCalls holds the calls of MCP tools that have not ended, and that Codex has not asked about.
	mcpCalls []item
	// patchSize is how many bytes have come of the patch that is streaming.
	patchSize  int
	compacting bool
	// fellBack is set once Codex has given up on WebSockets.
	fellBack bool
	// answer is the text of the latest model call. spoke is set if the call in progress has any.
	answer string
	spoke  bool
	// replied is set once the model call in progress has a reply in the log.
	replied bool
	// counted is the thread's total of tokens when usage was last recorded.
	counted int64
	// resetsAt is when a plan's limit that has been reached resets, in seconds since 1970.
	resetsAt int64

	skills []skill
	// commanded is set if the turn is that of /compact.
	commanded bool
	subagents subagents
	// settling is set while our turn waits only for the subagents.
	settling bool
}

func dial(session *child.Session, from child.Origin) child.Protocol {
	p := &protocol{
		Session: session, callbacks: map[string]func(result, *rpcError){}, changes: map[string][]change{},
		subagents: subagents{},
	}
	p.opening = opening{p: p, from: from}
	return p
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
	if p.signedOut && p.provider == builtinProvider && !p.ownServer {
		// Codex would go through all its retries, over WebSockets and then HTTPS, before it said so.
		p.Finish("", p.ProviderError(failure.Report{Message: "codex is not logged in"}, agents.Unauthorized))
		return
	}
	p.answer, p.spoke, p.replied = "", false, false
	p.commanded, p.settling = batch.Command != nil && batch.Command.Name == compactCommand, false
	if !p.subagents.atWork() {
		clear(p.changes)
		p.mcpCalls = nil
	}
	if p.commanded {
		p.compact()
		return
	}
	params := p.turnParams(batch)
	params.Effort = p.Spec.Launch.Thinking
	if params.Effort == "off" {
		params.Effort = "none"
	}
	p.must("turn/start", params, nil)
}

func (p *protocol) Steer() {
	if p.turn == "" && !p.settling || p.commanded {
		return
	}
	batch, ok := p.Outbox.Take()
	switch {
	case ok && p.settling:
		p.Begin(batch)
	case ok:
		p.steer(batch)
	}
}

// steer ignores a refusal, which means that the turn has ended. The messages then stay pending.
func (p *protocol) steer(batch child.Batch) {
	params := p.turnParams(batch)
	params.ExpectedTurnID = p.turn
	p.call("turn/steer", params, nil)
}

// tell gives muster's own word to the agent on a thread, which may be a subagent.
func (p *protocol) tell(thread, text string) {
	params := p.turnParams(child.Batch{Text: text})
	params.ExpectedTurnID = p.turn
	if agent := p.subagents[thread]; agent != nil {
		params.ThreadID, params.ExpectedTurnID = thread, agent.turn
	}
	if params.ExpectedTurnID != "" {
		p.call("turn/steer", params, nil)
	}
}

func (p *protocol) turnParams(batch child.Batch) turnParams {
	var pictures []input
	if p.Spec.Sandbox != nil { // It does not hold the files.
		for _, image := range p.Outbox.ReadImages(&batch) {
			pictures = append(pictures, input{Type: "image", URL: "data:" + image.MediaType + ";base64," + image.Base64})
		}
		batch.Images = nil
	}
	params := turnParams{ThreadID: p.thread, ClientID: p.clientID(batch), Input: append(inputOf(batch, p.skills), pictures...)}
	for _, path := range batch.Images {
		params.Input = append(params.Input, input{Type: "localImage", Path: path})
	}
	return params
}

func (p *protocol) Interrupt() {
	if p.turn != "" {
		p.call("turn/interrupt", turnParams{ThreadID: p.thread, TurnID: p.turn}, nil)
	}
	p.interruptSubagents()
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
		server{p}.serve(message.ID, message.Method, message.Params)
	case message.Params.ThreadID == "" || message.Params.ThreadID == p.thread:
		p.notified(message.Method, message.Params)
	case p.thread != "":
		p.subagentNotified(message.Method, message.Params)
	}
}

func (p *protocol) notified(method string, params params) {
	switch method {
	case "turn/started":
		p.turn = params.Turn.ID
		// Codex shows nothing of a tool's input until it is whole, and that can be all of a reply.
		p.Vitals.Hidden(true)
		if p.Cutting() {
			p.Interrupt()
		}
		p.Steer()
	case "item/agentMessage/delta":
		p.Transcript.Delta(params.Delta, false)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		p.Transcript.Delta(params.Delta, true)
	case "item/commandExecution/outputDelta", "item/mcpToolCall/progress", "item/plan/delta":
		p.Vitals.Progress()
	case "item/fileChange/patchUpdated":
		p.patchGrew(params.Changes)
	case "turn/plan/updated":
		p.Transcript.Todos(params.Plan.items())
	case "hook/started":
		if params.Run.ExecutionMode != "async" {
			p.Vitals.StartHook(params.Run.ID, "the hook "+params.Run.EventName)
		}
	case "hook/completed":
		p.Vitals.EndHook(params.Run.ID)
	case "warning":
		p.warned(params.Message)
	case "item/started":
		p.startItem(params.Item)
	case "item/completed":
		p.endItem(params.Item)
	case "serverRequest/resolved":
		p.Requests.Withdraw(string(params.RequestID))
	case "thread/tokenUsage/updated":
		p.count(params)
	case "model/rerouted":
		p.Transcript.Notice(artifacts.NoticeWarning, "codex went from "+p.model+" to "+params.ToModel)
		p.model = params.ToModel
	case "account/rateLimits/updated":
		p.noteLimits(params.RateLimits.Primary, params.RateLimits.Secondary)
	case "error":
		if params.WillRetry {
			p.retrying(params.Error)
		}
	case "turn/completed":
		p.endTurn(params)
	}
}

// patchGrew takes all that has come of a patch so far.
func (p *protocol) patchGrew(changes []change) {
	size := 0
	for _, change := range changes {
		size += len(change.Diff)
	}
	if size < p.patchSize {
		p.patchSize = 0 // it is another patch
	}
	p.Meter.Accepted(size - p.patchSize)
	p.patchSize = size
	p.Vitals.Progress()
}

func (p *protocol) noteLimits(primary, secondary limitWindow) {
	p.resetsAt = primary.ResetsAt
	if secondary.UsedPercent >= 100 {
		p.resetsAt = max(p.resetsAt, secondary.ResetsAt)
	}
}

func (p *protocol) endTurn(params params) {
	p.turn, p.compacting, p.patchSize, p.settling = "", false, 0, true
	switch {
	case p.Cutting():
		p.settle()
	case params.Turn.Status == "completed":
		p.Meter.Finished()
		p.settle()
		p.Steer()
	case params.Turn.Status == "failed":
		p.fail(p.callError(params.Turn.Error))
	default:
		p.fail(p.Errorf("ended its turn as %s", params.Turn.Status))
	}
}
