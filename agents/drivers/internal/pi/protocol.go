package pi

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"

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
	prompts             []child.Batch
	running, compacting bool
	// betweenCalls is set while no reply is due. A request of that time only keeps the cache warm.
	betweenCalls bool
	// last is the latest reply, and response the HTTP response that it came in.
	last     message
	response signal

	// commanding is set until a command has returned, and hasRun once the turn has gone to the model.
	commanding, hasRun bool
	// printed holds what the user's extensions have shown in this turn.
	printed []string
	// delegated holds the ids of the calls whose subagents' usage is counted as it comes.
	delegated map[string]bool
}

func dial(session *child.Session, from child.Origin) child.Protocol {
	return &protocol{Session: session, from: from, callbacks: map[string]func(event){}, delegated: map[string]bool{}}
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
		}
		if p.forkSource != "" && p.Spec.Sandbox == nil { // In a sandbox, pi could name any file.
			_ = os.Chmod(p.file, 0o600) // the folder is private in any case
		}
		p.findCommands(p.Ready)
	})
}

func (p *protocol) Begin(batch child.Batch) {
	p.prompts, p.last, p.response = nil, message{}, signal{}
	p.betweenCalls, p.hasRun, p.printed = false, false, nil
	if batch.Command != nil && batch.Command.Name == compactCommand {
		p.runCompact(batch.Command.Args)
		return
	}
	if p.commanding = batch.Command != nil; p.commanding {
		p.Vitals.StartHook("command", "the command /"+batch.Command.Name)
	}
	p.prompt(batch, func(response event) {
		p.commanding = false
		p.Vitals.EndHook("command")
		switch {
		case !response.Success:
			p.Finish("", p.refusal(response.Error))
		case response.Data.Disposition == "handled" && batch.Command != nil:
			p.commandReturned(batch)
		case response.Data.Disposition == "handled":
			p.Finish("", p.Errorf("gave the message to one of its extensions, and not to the model"))
		}
	})
}

func (p *protocol) prompt(batch child.Batch, then func(event)) {
	if batch.Command == nil && strings.HasPrefix(batch.Text, "/") {
		batch.Text = " " + batch.Text // or pi would take it for a command or a template
	}
	images := p.Outbox.ReadImages(&batch)
	request := command{Type: "prompt", Message: batch.Text, StreamingBehavior: "steer"}
	for _, picture := range images {
		request.Images = append(request.Images, image{Type: "image", Data: picture.Base64, MimeType: picture.MediaType})
	}
	if len(images) > 0 && !slices.Contains(p.model.Input, "image") {
		p.Transcript.Notice(artifacts.NoticeWarning, p.model.name()+" takes no images, so pi leaves them out")
	}
	p.prompts = append(p.prompts, batch)
	p.call(request, then)
}

// Steer does nothing. pi takes one queued message for each model call, so steers wait for its pause
// between calls, and go as one.
func (p *protocol) Steer() {}

// Interrupt waits for a turn that has not started, since pi would start it after an early abort.
func (p *protocol) Interrupt() {
	if p.running || p.compacting || p.Curing() {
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
		p.running, p.hasRun = true, true
		if p.Cutting() {
			p.Interrupt()
		}
	case "turn_start":
		p.betweenCalls = false
	case "message_update":
		p.stream(event.AssistantMessageEvent)
	case "message_end":
		p.endMessage(child.Decode[message](event.Message))
	case "tool_execution_start":
		call := toolCall(event.ToolCallID, event.ToolName, event.Args)
		call.Parent = event.ParentToolCallID
		p.Transcript.Announce(call)
	case "tool_execution_update":
		p.Vitals.Progress()
	case "tool_execution_end":
		p.endTool(event)
	case "compaction_start":
		p.compacting = true
		p.Vitals.Reset()
		p.Vitals.Progress()
		p.Vitals.Hidden(true)
	case "compaction_end":
		p.compacting = false
		p.Vitals.Hidden(false)
		p.countAside(event.Result.Usage, p.model.Provider, p.model.ID)
		if event.Result.Summary != "" {
			p.Transcript.Compacted(event.Result.Summary)
		}
	case "entry_appended":
		if entry := event.Entry; entry.Type == "usage" {
			p.countAside(entry.Usage, entry.Provider, entry.Model)
		}
	case "auto_retry_start":
		p.call(command{Type: "abort_retry"}, nil)
	case "extension_ui_request":
		p.dialog(event)
	case "extension_error":
		p.Transcript.Notice(artifacts.NoticeWarning, "an extension of pi failed: "+event.Error)
	case "agent_settled":
		p.running = false
		// A command may wait for one turn, and then start another.
		if !p.commanding {
			p.Finish(p.outcome())
		}
	}
}

func (p *protocol) stream(update update) {
	p.Vitals.Hidden(update.Type != "text_start" && update.Type != "text_delta")
	switch update.Type {
	case "text_delta", "thinking_delta":
		p.Transcript.Delta(update.Delta, update.Type == "thinking_delta")
	default:
		p.Meter.Accepted(len(update.Delta))
		p.Vitals.Progress()
	}
}

func (p *protocol) endMessage(message message) {
	switch message.Role {
	case "user":
		p.join(message.text())
	case "custom":
		if message.Display {
			p.print(message.text())
		}
	case "assistant":
		p.last, p.betweenCalls = message, true
		p.Vitals.Hidden(false)
		if message.StopReason != "error" && message.StopReason != "aborted" {
			for _, block := range message.blocks() {
				p.Transcript.Say(message.Provider+"/"+message.Model, block.part())
			}
			p.Transcript.EndReply()
		}
		p.count(message)
		if message.StopReason == "stop" {
			// pi does not announce the handlers that the user's extensions run at the end of a turn.
			p.Vitals.StartHook("end", "pi's extensions")
		}
	}
}

// join finds the batch that a user message carries. It has no id, and the user's extensions can
// both rewrite ours and add their own, so one that matches no batch stands for the oldest.
func (p *protocol) join(text string) {
	if len(p.prompts) == 0 {
		return
	}
	index := max(0, slices.IndexFunc(p.prompts, func(batch child.Batch) bool { return strings.Contains(text, batch.Text) }))
	p.Outbox.Joined(p.prompts[index].IDs...)
	p.Outbox.SaveJoined() // pi saves it at once, so it outlasts a SIGKILL
	p.prompts = slices.Delete(p.prompts, index, index+1)
}

func (p *protocol) endTool(event event) {
	result := artifacts.ToolResult{Call: event.ToolCallID, Output: string(event.Result.Content), Failed: event.IsError}
	result.Note = child.ExitNote(event.Result.StructuredContent.ExitCode)
	call, _ := p.Transcript.Call(event.ToolCallID)
	result.Diff = diffOf(call, result.Failed, event.Result.Details.Patch)
	p.Transcript.EndCall(result)
	if items, found := todosIn(event.ToolName, event.Result.Details.Todos); found {
		p.Transcript.Todos(items)
	}
	// A tool gives what its own model calls used, with that of the tools that it called.
	if !p.delegated[event.ToolCallID] && event.ParentToolCallID == "" {
		p.countAside(event.Result.Usage, p.model.Provider, p.model.ID)
	}
}

// diffOf returns the hunks of what a call has changed. pi gives a patch for an edit, but none for a write.
func diffOf(call artifacts.ToolCall, failed bool, patch string) string {
	if call.Name == agents.ToolWrite && !failed {
		return child.WholeFile('+', toolargs.Parse([]byte(call.Args)).Text("content"))
	}
	if _, hunks, found := strings.Cut(patch, "\n@@"); found {
		return "@@" + hunks
	}
	return ""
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
	case agents.ToolSubagent:
		call.Subject = strings.Trim(fields.Text("agent")+": "+cmp.Or(fields.Text("task"), fields.Text("action")), ": ")
	default:
		call.Subject = path
	}
	return call
}
