package transcript

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/tui/internal/limits"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/words"
)

type kind int

const (
	message kind = iota // text for the model
	reply
	thinking
	tool
	exchange // a request, with its answer
	notice
	summary // a compaction
	outcome // the run came to rest, or went on
)

// blockID names a block by its first event, so that it survives the loading of other pages.
type blockID struct {
	seq  int64
	part int
}

// block is one thing in the transcript.
type block struct {
	id   blockID
	kind kind
	text string
	// note is a word or two beside the text, such as a receipt.
	note string
	// failed colours the note, and streaming marks a reply that is not whole yet.
	failed, streaming bool

	call    *artifacts.ToolCall
	result  *artifacts.ToolResult
	request *artifacts.Request
	answer  *artifacts.Answer
	change  *artifacts.StateChange
	began   time.Time
	took    time.Duration
	// depth is how many subagents deep a call is. within names its parent, if that is not the call above it.
	depth  int
	within string

	cache drawing
}

func (b *block) foldable() bool {
	return b.kind == tool || b.kind == thinking || b.kind == summary || b.kind == message
}

// whole is all the text of a block, for searching and copying.
func (b *block) whole() string {
	switch {
	case b.kind == tool && b.result != nil:
		return words.Join("\n", b.call.Name+" "+b.call.Subject, cmp.Or(b.result.Diff, b.result.Output))
	case b.kind == tool:
		return b.call.Name + " " + b.call.Subject
	case b.answer != nil:
		return words.Join("\n", b.text, b.answer.Text)
	default:
		return b.text
	}
}

// blockList turns events into blocks.
type blockList struct {
	blocks []*block
	// taskShown is set once the task stands in the transcript, so that its receipt does not repeat it.
	taskShown bool
	rested    bool
	// inWorktree and changes are what has been told of the run's work.
	inWorktree bool
	changes    string
	// calls holds the blocks of calls by their ids, and lastCall is the latest.
	calls    map[string]*block
	lastCall *block
	// todos is the list as it was last told.
	todos *artifacts.Todos
}

func (l *blockList) add(event artifacts.Event, b block) {
	b.id, b.began = blockID{seq: event.Seq}, event.Time
	if last := len(l.blocks) - 1; last >= 0 && l.blocks[last].id.seq == event.Seq {
		b.id.part = l.blocks[last].id.part + 1
	}
	l.blocks = append(l.blocks, &b)
}

// latest returns the last block that matches, marked to be drawn again.
func (l *blockList) latest(match func(*block) bool) *block {
	for _, b := range slices.Backward(l.blocks) {
		if match(b) {
			b.cache.lines = nil
			return b
		}
	}
	return nil
}

func (l *blockList) take(event artifacts.Event) {
	switch {
	case event.Launch != nil && event.Launch.ForkOf == "" && event.Launch.AdoptedFrom != "":
		l.add(event, block{kind: notice, text: "Adopted from " + event.Launch.Driver})
	case event.Launch != nil && event.Launch.ForkOf == "":
		l.add(event, block{kind: message, text: event.Launch.Task})
		l.taskShown = true
	case event.Launch != nil:
		l.add(event, block{kind: notice, text: "Forked from " + event.Launch.ForkOf})
	case event.Receipt != nil:
		l.receipt(event)
	case event.Delta != nil:
		l.delta(event)
	case event.Assistant != nil:
		l.assistant(event)
	case event.ToolStart != nil:
		l.addCall(event, block{call: event.ToolStart})
	case event.ToolEnd != nil:
		l.toolEnd(event)
	case event.Request != nil:
		l.request(event)
	case event.Answer != nil:
		l.answer(event)
	case event.State != nil:
		l.state(event)
	default:
		l.aside(event)
	}
}

func (l *blockList) aside(event artifacts.Event) {
	switch {
	case event.Notice != nil && event.Notice.GatePassed:
		l.add(event, block{kind: notice, text: event.Notice.Text, note: notePassed})
	case event.Notice != nil:
		l.add(event, block{kind: notice, text: event.Notice.Text, note: string(event.Notice.Kind)})
	case event.Stall != nil:
		l.add(event, block{kind: notice, text: event.Stall.Reason, note: string(artifacts.NoticeWarning)})
	case event.Model != nil:
		l.add(event, block{kind: notice, text: words.Join(": ", "Model is now "+event.Model.Model, event.Model.Reason), note: noteModel})
	case event.Placed != nil:
		l.add(event, block{kind: notice, text: "Placed on " + event.Placed.Machine})
	case event.Budget != nil:
		l.add(event, block{kind: notice, text: "The limit is now " + limits.Describe(*event.Budget)})
	case event.Todos != nil && event.Todos.Total > 0:
		changed := strings.Join(event.Todos.LinesSince(l.todos), "\n")
		l.add(event, block{kind: notice, text: words.Join("\n", "To do "+event.Todos.String(), changed)})
		l.todos = event.Todos
	case event.Work != nil:
		l.work(event)
	case event.Compaction != nil:
		l.add(event, block{kind: summary, text: event.Compaction.Summary})
	}
}

// The notes of the notices that have no kind of their own in the log.
const noteModel, notePassed = "model", "passed"

// work tells where the run works, and what it had changed when its processes ended. Gates and applies
// have notices of their own.
func (l *blockList) work(event artifacts.Event) {
	work, tree := event.Work.Work, event.Work.Worktree
	if tree != nil && !l.inWorktree && l.taskShown {
		l.add(event, block{kind: notice, text: "Working in a worktree, on the branch " + tree.Branch})
	}
	l.inWorktree = l.inWorktree || tree != nil
	if size := proof.Size(work); work.Settled && size != l.changes {
		l.changes = size
		if size != "" && work.Host != "" {
			l.add(event, block{kind: notice, text: "The worktree of " + work.Host + " holds " + size})
		} else if size != "" {
			l.add(event, block{kind: notice, text: "Changed " + size})
		}
	}
}

func (l *blockList) receipt(event artifacts.Event) {
	receipt := event.Receipt
	sent := receipt.Message
	switch {
	case receipt.State == artifacts.ReceiptQueued:
	case receipt.ID == artifacts.TaskID:
		if sent != nil && (event.Inherited || !l.taskShown) {
			l.add(event, block{kind: message, text: sent.Text})
		}
	case sent != nil && sent.Origin == artifacts.FromPerson:
		l.add(event, block{kind: message, text: sent.Text, note: "typed in the CLI"})
	case sent != nil:
		var origin string
		if sent.Origin == artifacts.FromRetarget || sent.Origin == artifacts.FromMuster {
			origin = string(sent.Origin)
		}
		l.add(event, block{
			kind: message, text: sent.Text, failed: receipt.State == artifacts.ReceiptFailed,
			note: words.Dots(origin, words.Join(": ", string(receipt.State), receipt.Reason)),
		})
	case receipt.State == artifacts.ReceiptFailed:
		text := cmp.Or(string(receipt.Verb), "command") + " failed: " + receipt.Reason
		l.add(event, block{kind: notice, text: text, note: string(artifacts.NoticeWarning)})
	}
}

func kindOf(isThinking bool) kind {
	if isThinking {
		return thinking
	}
	return reply
}

func (l *blockList) delta(event artifacts.Event) {
	if n := len(l.blocks); n > 0 && l.blocks[n-1].streaming && l.blocks[n-1].kind == kindOf(event.Delta.Thinking) {
		l.blocks[n-1].text += event.Delta.Text
		l.blocks[n-1].cache.lines = nil
		return
	}
	l.add(event, block{kind: kindOf(event.Delta.Thinking), text: event.Delta.Text, streaming: true})
}

// streamStart returns the first block of the reply that is streaming. Notices may stand among them.
func (l *blockList) streamStart() int {
	start := len(l.blocks)
	for at := start - 1; at >= 0 && (l.blocks[at].streaming || l.blocks[at].kind != reply); at-- {
		if l.blocks[at].streaming {
			start = at
		} else if len(l.blocks)-at > 64 {
			break
		}
	}
	return start
}

func (l *blockList) assistant(event artifacts.Event) {
	start := l.streamStart()
	l.blocks = l.blocks[:start+len(slices.DeleteFunc(l.blocks[start:], func(b *block) bool { return b.streaming }))]
	first := len(l.blocks)
	for i, part := range event.Assistant.Parts {
		last := len(l.blocks) - 1
		afterCommentary := i > 0 && event.Assistant.Parts[i-1].Commentary
		switch {
		case part.Call != nil:
		case last >= first && l.blocks[last].kind == kindOf(part.Thinking) && !afterCommentary:
			l.blocks[last].text += part.Text
		case strings.TrimSpace(part.Text) != "":
			l.add(event, block{kind: kindOf(part.Thinking), text: part.Text})
		}
	}
	if last := len(l.blocks) - 1; event.Assistant.Cut && last >= first {
		l.blocks[last].note = "cut"
	}
}

// addCall adds a call, a step further in than its parent. Blocks stay in the order of their events, so
// where subagents take turns, each stretch says whose it is.
func (l *blockList) addCall(event artifacts.Event, b block) {
	b.kind = tool
	if id := b.call.Parent; id != "" {
		b.depth, b.within = 1, "a subagent"
		if parent := l.calls[id]; parent != nil {
			b.depth, b.within = parent.depth+1, words.Join(" ", parent.call.Name, parent.call.Subject)
		}
		if last := l.lastCall; last != nil && (last.call.ID == id || last.call.Parent == id) {
			b.within = ""
		}
	}
	l.add(event, b)
	if l.calls == nil {
		l.calls = map[string]*block{}
	}
	l.lastCall = l.blocks[len(l.blocks)-1]
	l.calls[b.call.ID] = l.lastCall
}

func (l *blockList) toolEnd(event artifacts.Event) {
	result := event.ToolEnd
	b := l.latest(func(b *block) bool { return b.call != nil && b.call.ID == result.Call })
	if b == nil {
		call := &artifacts.ToolCall{ID: result.Call, Name: result.Name, Subject: result.Subject, Parent: result.Parent}
		l.addCall(event, block{result: result, call: call})
		return
	}
	b.result, b.took = result, event.Time.Sub(b.began)
}

func (l *blockList) request(event artifacts.Event) {
	request := event.Request
	text := request.Message
	if request.Kind == artifacts.Approval && request.Call != nil && !request.IsForPlan() {
		text = "Allow " + request.Call.Name + " " + request.Call.Subject
	} else if request.Call != nil {
		// The call is the question itself, and need not show twice.
		if b := l.latest(func(b *block) bool { return b.kind == tool && b.call.ID == request.Call.ID }); b != nil {
			b.kind, b.text, b.request = exchange, text, request
			return
		}
	}
	l.add(event, block{kind: exchange, text: text, request: request})
}

// answer keeps a reply that is withdrawn afterwards, which says only that the runner is through with it.
func (l *blockList) answer(event artifacts.Event) {
	switch b := l.latest(func(b *block) bool { return b.request != nil && b.request.ID == event.Answer.Request }); {
	case b == nil:
		l.add(event, block{kind: exchange, request: &artifacts.Request{}, answer: event.Answer})
	case b.answer == nil:
		b.answer = event.Answer
	}
}

func (l *blockList) state(event artifacts.Event) {
	change := event.State
	if change.To.Live() {
		if l.rested {
			l.add(event, block{kind: outcome, change: change, note: "resumed"})
		}
		l.rested = false
		return
	}
	l.rested = true
	// A runner that died leaves its deltas with no reply to replace them.
	for _, b := range l.blocks[l.streamStart():] {
		if b.streaming {
			b.streaming, b.note, b.cache = false, "cut", drawing{}
		}
	}
	if change.To == artifacts.Done && change.Output != "" && !l.endsWith(change.Output) {
		l.add(event, block{kind: reply, text: change.Output})
	}
	b := block{kind: outcome, change: change, note: string(change.To)}
	if change.Attached {
		b.note = "attached"
	}
	if change.Error != nil {
		b.text = change.Error.Message
	}
	l.add(event, b)
}

// endsWith reports whether the last reply is the run's answer, or the end of it.
func (l *blockList) endsWith(output string) bool {
	for _, b := range slices.Backward(l.blocks) {
		if b.kind == reply {
			text, output := strings.TrimSpace(b.text), strings.TrimSpace(output)
			return strings.HasSuffix(output, text) || strings.HasSuffix(text, output)
		}
	}
	return false
}
