package pi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/internal/toolargs"
	"github.com/agent-muster/muster/artifacts"
)

// protocol speaks with one pi. It never sends set_auto_retry or set_steering_mode, which would rewrite
// the user's settings.
type protocol struct {
	*child.Session
	from       child.Origin
	file       string
	forkSource string
	model      model
	// subscription is set if the model is called with a login, not a key.
	subscription bool

	sent      int
	callbacks map[string]func(event)
	// prompts holds the batches that pi has been sent in this turn and has not yet taken, oldest first.
	prompts []child.Batch
	running bool
	// last is the latest reply, and response the HTTP response that it came in.
	last     message
	response signal
}

func dial(session *child.Session, from child.Origin) child.Protocol {
	return &protocol{Session: session, from: from, callbacks: map[string]func(event){}}
}

func (p *protocol) call(request command, then func(event)) {
	p.sent++
	request.ID = strconv.Itoa(p.sent)
	if then != nil {
		p.callbacks[request.ID] = then
	}
	p.Send(request)
}

func (p *protocol) Greet() {
	p.call(command{Type: "get_state"}, func(response event) {
		if !response.Success {
			p.Check(p.Errorf("did not give its state: %s", response.Error))
			return
		}
		p.file, p.model = response.Data.SessionFile, response.Data.Model
		if p.forkSource != "" {
			// pi has made its copy, which anyone may read.
			p.Check(os.Remove(p.forkSource))
			_ = os.Chmod(p.file, 0o600) // the folder is private in any case
		}
		p.Ready()
	})
}

func (p *protocol) Begin(batch child.Batch) {
	p.prompts, p.last, p.response = nil, message{}, signal{}
	p.prompt(batch, func(response event) {
		switch {
		case !response.Success:
			p.Finish("", p.refusal(response.Error))
		case response.Data.Disposition == "handled":
			p.Finish("", p.Errorf("gave the message to one of its extensions, and not to the model"))
		}
	})
}

func (p *protocol) refusal(reason string) error {
	if strings.Contains(reason, "/login") || strings.Contains(reason, "API key") {
		return p.ProviderError(agents.ProviderError{Failure: agents.Unauthorized, Message: reason})
	}
	return p.Errorf("refused the message: %s", reason)
}

func (p *protocol) prompt(batch child.Batch, then func(event)) {
	if strings.HasPrefix(batch.Text, "/") {
		batch.Text = " " + batch.Text // or pi would take it for a command or a template
	}
	request := command{Type: "prompt", Message: batch.Text, StreamingBehavior: "steer"}
	images, err := child.ReadImages(batch.Images)
	p.Check(err)
	for _, picture := range images {
		request.Images = append(request.Images, image{Type: "image", Data: picture.Base64, MimeType: picture.MediaType})
	}
	if len(images) > 0 && !slices.Contains(p.model.Input, "image") {
		p.Notice(artifacts.NoticeWarning, p.model.Provider+"/"+p.model.ID+" takes no images, so pi leaves them out")
	}
	p.prompts = append(p.prompts, batch)
	p.call(request, then)
}

// Steer does nothing. pi takes one queued message for each model call, so steers wait for its pause
// between calls, and go as one.
func (p *protocol) Steer() {}

// Interrupt waits for a turn that has not started, since pi would start it after an early abort.
func (p *protocol) Interrupt() {
	if p.running {
		// abort alone would move a queued steer into the conversation.
		p.call(command{Type: "clear_queue"}, nil)
		p.call(command{Type: "abort"}, nil)
	}
}

func (p *protocol) Receive(line []byte) {
	event := child.Decode[event](line)
	switch event.Type {
	case "response":
		if then := p.callbacks[event.ID]; then != nil {
			delete(p.callbacks, event.ID)
			then(event)
		}
	case "agent_start":
		p.running = true
		if p.Cutting() {
			p.Interrupt()
		}
	case "message_update":
		update := event.AssistantMessageEvent
		if thinking := update.Type == "thinking_delta"; thinking || update.Type == "text_delta" {
			p.Delta(update.Delta, thinking)
		} else {
			p.Progress()
		}
	case "message_end":
		p.endMessage(child.Decode[message](event.Message))
	case "tool_execution_start":
		p.Announce(toolCall(event.ToolCallID, event.ToolName, event.Args))
	case "tool_execution_update":
		p.Progress()
	case "tool_execution_end":
		p.endTool(event)
	case "compaction_start":
		p.Quiet(true)
	case "compaction_end":
		p.Quiet(false)
		if event.Result.Summary != "" {
			p.Compacted(event.Result.Summary)
		}
	case "auto_retry_start":
		p.call(command{Type: "abort_retry"}, nil)
	case "extension_ui_request":
		p.dialog(event)
	case "extension_error":
		p.Notice(artifacts.NoticeWarning, "an extension of pi failed: "+event.Error)
	case "agent_settled":
		p.running = false
		p.Finish(p.outcome())
	}
}

func (p *protocol) endMessage(message message) {
	switch message.Role {
	case "user":
		p.join(message.text())
	case "assistant":
		p.last = message
		name := message.Provider + "/" + message.Model
		if message.StopReason != "error" && message.StopReason != "aborted" {
			for _, block := range message.blocks() {
				p.Say(name, block.part())
			}
			p.EndReply()
		}
		usage := artifacts.CallUsage{
			Model: name, Input: message.Usage.Input, Output: message.Usage.Output, CacheRead: message.Usage.CacheRead,
			CacheWrite: message.Usage.CacheWrite, WindowLimit: p.model.ContextWindow, Estimate: p.subscription,
		}
		if cost := message.Usage.Cost.Total; cost > 0 {
			usage.CostUSD = &cost
		} else {
			// pi counts a model with no price as free.
			usage.Model = message.Model
			usage = p.Priced(message.Provider, usage)
			usage.Model = name
		}
		p.Used(usage)
	}
}

// join finds the batch that a user message carries. It has no id, and the user's extensions can
// both rewrite ours and add their own, so one that matches no batch stands for the oldest.
func (p *protocol) join(text string) {
	if len(p.prompts) == 0 {
		return
	}
	index := max(0, slices.IndexFunc(p.prompts, func(batch child.Batch) bool { return strings.Contains(text, batch.Text) }))
	p.Joined(p.prompts[index].IDs...)
	p.SaveJoined() // pi saves it at once, so it outlasts a SIGKILL
	p.prompts = slices.Delete(p.prompts, index, index+1)
}

func (p *protocol) endTool(event event) {
	result := artifacts.ToolResult{Call: event.ToolCallID, Output: string(event.Result.Content), Failed: event.IsError}
	result.Note = child.ExitNote(event.Result.StructuredContent.ExitCode)
	if _, hunks, found := strings.Cut(event.Result.Details.Patch, "\n@@"); found {
		result.Diff = "@@" + hunks
	}
	if call, _ := p.Call(event.ToolCallID); call.Name == agents.ToolWrite && !event.IsError {
		result.Diff = child.WholeFile('+', toolargs.Parse([]byte(call.Args)).Text("content"))
	}
	p.EndCall(result)
}

func (p *protocol) outcome() (string, error) {
	switch p.last.StopReason {
	case "length":
		return "", child.LengthError()
	case "aborted":
		return "", p.Errorf("cut its own turn")
	case "error":
		failure := agents.ProviderError{Message: p.last.ErrorMessage, RetryAfter: retryAfter(p.response.RetryAfter)}
		// Not every provider reports its responses, but then the message begins with the status.
		status, _ := strconv.Atoi(failure.Message[:min(3, len(failure.Message))])
		if status = cmp.Or(p.response.Status, status); status >= http.StatusBadRequest {
			failure.Status = status
		}
		return "", p.ProviderError(failure)
	}
	return p.last.text(), nil
}

func retryAfter(header string) time.Duration {
	if wait, err := time.ParseDuration(header + "s"); err == nil {
		return max(0, wait)
	}
	if date, err := http.ParseTime(header); err == nil {
		return child.UntilReset(date.Unix())
	}
	return 0
}

func toolCall(id, name string, args json.RawMessage) artifacts.ToolCall {
	if name == agents.ToolContactSupervisor {
		return child.ContactCall(id, args)
	}
	fields := toolargs.Parse(args)
	// pi drops an @ before a path, so the rules must not see it either.
	path, marked := strings.CutPrefix(fields.Text("path"), "@")
	if marked {
		fields["path"], _ = json.Marshal(path) // neither a string nor what was just decoded can fail
		args, _ = json.Marshal(fields)
	}
	call := artifacts.ToolCall{ID: id, Name: name, Args: string(args)}
	// Rules match the subject, so it comes from the one argument that the tool acts on.
	switch name {
	case agents.ToolBash:
		call.Subject = fields.Text("command")
	case agents.ToolGrep, agents.ToolFind:
		call.Subject = fields.Text("pattern")
	case agents.ToolLs:
		call.Subject = cmp.Or(path, ".")
	default:
		call.Subject = path
	}
	return call
}
