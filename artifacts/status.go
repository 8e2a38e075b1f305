package artifacts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Bounds on what a status keeps. The log has the rest.
const (
	keptSteers     = 200
	keptToolErrors = 20
	keptCommands   = 64
	maxPartial     = 1 << 20
	maxToolError   = 500
	maxLine        = 240
)

// maxRepeats is how often in a row one call fails before its run needs attention.
const maxRepeats = 5

const driverBuiltin = "builtin"

// How the ids of some of the runtime's own messages begin.
const (
	// OncePrefix marks a message that tells the agent to wrap up, which a run is sent only once.
	OncePrefix = "once-"
	// LiftPrefix marks the message that withdraws those.
	LiftPrefix = "lift-"
)

// Status is what a run's events add up to. Apply never changes memory that an earlier copy shares,
// so a copy of a Status is a snapshot.
type Status struct {
	Format int `json:"format"`
	// Offset is where the first event that has not been applied begins.
	Offset int64 `json:"offset"`
	Run    Run   `json:"run"`
	// Launch has the current model and thinking level.
	Launch Launch `json:"launch"`

	// Pending holds the messages that the model has not been sent, oldest first.
	Pending []Message `json:"pending,omitempty"`
	// Begun is set once there is a conversation.
	Begun bool `json:"begun,omitempty"`
	// Streaming is set within a reply, and Partial is its text so far.
	Streaming bool   `json:"streaming,omitempty"`
	Partial   string `json:"partial,omitempty"`
	// LastText is the text of the latest reply that had any.
	LastText  string     `json:"last_text,omitempty"`
	OpenCalls []ToolCall `json:"open_calls,omitempty"`
	// Finished is set while LastText is an answer that has not been judged. A runner that ends there
	// leaves the next one only the judging to do, and not another model call to pay for.
	Finished bool `json:"finished,omitempty"`
	// Answered holds the requests that have a reply, and whose calls have not gone on yet.
	Answered []Answered `json:"answered,omitempty"`
	// Granted holds the calls whose approval was answered with Always.
	Granted []ToolCall `json:"granted,omitempty"`
	// Hosts holds the answers to its requests for hosts.
	Hosts []HostAnswer `json:"hosts,omitempty"`
	// Asked counts the run's requests.
	Asked int `json:"asked,omitempty"`
	// Silent says why a run that has given no sign of life may be stuck.
	Silent string `json:"silent,omitempty"`
	// Failing is the latest call if it failed, and Failures how often in a row it has.
	Failing  string `json:"failing,omitempty"`
	Failures int    `json:"failures,omitempty"`
	// Told holds the ids of the wrap-up messages that have not been withdrawn.
	Told []string `json:"told,omitempty"`
	// Moved is set from the supervisor's choice of a model until its first reply.
	Moved bool `json:"moved,omitempty"`

	Handle string `json:"handle,omitempty"`
	// Forking is set while Handle is still that of the fork's source.
	Forking bool `json:"forking,omitempty"`

	// Commands holds the ids of the latest commands taken. An owner that dies between a receipt and
	// the removal of its command leaves the command behind, and the next owner must not repeat it.
	Commands []string `json:"commands,omitempty"`
	// TimedFrom is the work time at which the timeout began to count.
	TimedFrom time.Duration `json:"timed_from_ns,omitempty"`
	// AllowedFrom is the work time at which limits.work_time began to count.
	AllowedFrom time.Duration `json:"allowed_from_ns,omitempty"`
	LastEvent   time.Time     `json:"last_event"`

	// Orphaned is set if the run is shown as lost, or as no longer attached, but its log does not say so yet.
	Orphaned bool `json:"-"`
}

// Apply adds an event to the status.
func (s *Status) Apply(event Event) {
	s.Format = max(s.Format, event.Format)
	if event.Inherited {
		s.inherit(event)
	} else {
		s.applyOwn(event)
	}
	s.Run.Seq, s.LastEvent = event.Seq, event.Time
	s.updateAttention(event.Time)
}

func (s *Status) applyOwn(event Event) {
	if event.Delta != nil || event.Assistant != nil || event.ToolStart != nil || event.ToolEnd != nil || event.State != nil {
		s.Silent = ""
	}
	switch {
	case event.Launch != nil:
		s.applyLaunch(*event.Launch, event.Time)
	case event.Placed != nil:
		s.applyPlaced(*event.Placed)
	case event.State != nil:
		s.applyState(*event.State, event.Time)
	case event.Receipt != nil:
		s.applyReceipt(*event.Receipt)
	case event.Delta != nil:
		s.applyDelta(*event.Delta)
	case event.Assistant != nil:
		s.applyAssistant(*event.Assistant)
	case event.Usage != nil:
		s.applyUsage(*event.Usage)
	case event.ToolStart != nil:
		s.applyToolStart(*event.ToolStart)
	case event.ToolEnd != nil:
		s.applyToolEnd(*event.ToolEnd)
	case event.Request != nil:
		s.Asked++
		s.Run.Requests = with(s.Run.Requests, *event.Request)
	case event.Answer != nil:
		s.applyAnswer(*event.Answer)
	case event.Notice != nil && (event.Notice.Kind == NoticeRetry || event.Notice.Kind == NoticeProgress):
		s.Run.Activity = firstLine(event.Notice.Text)
	case event.Model != nil:
		s.applyModel(*event.Model)
	case event.Review != nil:
		s.applyReview(*event.Review)
	case event.Finished:
		s.Finished = true
	case event.Budget != nil:
		s.Launch.Budget = event.Budget.Over(s.Launch.Budget)
		s.Run.Budget = s.Launch.Budget
	case event.Work != nil:
		s.applyWork(*event.Work)
	case event.Progress != nil:
		s.Run.Progress = event.Progress
	case event.Todos != nil:
		s.applyTodos(event.Todos)
	case event.Handle != nil:
		s.Handle, s.Forking = event.Handle.ID, false
	case event.Stall != nil:
		s.Silent = firstLine(event.Stall.Reason)
	}
}

// inherit applies an event that a fork copied from its source.
func (s *Status) inherit(event Event) {
	s.Begun = true
	if event.Handle != nil {
		s.Handle, s.Forking = event.Handle.ID, true
	}
	if event.Todos != nil {
		s.applyTodos(event.Todos)
	}
}

func (s *Status) applyLaunch(launch Launch, at time.Time) {
	s.Launch = launch
	s.Run = Run{
		ID: launch.ID, Name: launch.Name, Source: SourceMuster, Agent: launch.Agent.Name, Driver: launch.Driver,
		State: Queued, Task: launch.Task, Cwd: launch.Cwd, Model: launch.Model,
		Unsupported: launch.Unsupported, ForkOf: launch.ForkOf, Try: launch.Try, Created: at, Changed: at,
		Parent: launch.Parent(), Ancestors: launch.Ancestors, Key: launch.Key, Lane: launch.Lane, Budget: launch.Budget,
		Sandbox: launch.Sandbox != nil,
	}
	if launch.Watchdog != nil {
		s.Run.Watchdog, s.Run.Findings = Watch{Verdict: VerdictPending}, []Finding{}
	}
	s.Run.Mission, s.Run.BuildsOn = launch.Mission, launch.BuildsOn
	if launch.ForkOf == "" && launch.AdoptedFrom == "" {
		s.Pending = []Message{{ID: TaskID, Origin: FromTask, Text: launch.WithBriefing(launch.Task), Images: launch.Images}}
	}
}

func (s *Status) applyState(change StateChange, at time.Time) {
	run := &s.Run
	if change.Worked > 0 {
		run.Worked, run.WorkingSince = change.Worked, time.Time{}
	}
	if run.State.Ended() {
		s.TimedFrom = run.Worked
	}
	if run.State.Ended() && change.To.Live() {
		run.rewatch()
	}
	if run.State.Ended() || run.Error != nil && run.Error.Code == CodeBudget {
		s.AllowedFrom = run.Worked
	}
	if change.To.Ended() {
		s.Finished = false
	}
	if !change.To.Live() {
		s.Failing, s.Failures = "", 0
	}
	run.ResumeAt, run.Attached = change.ResumeAt, change.Attached
	if run.State != change.To {
		run.Changed = at
	}
	run.State, run.PID, run.Output, run.Error, run.Activity = change.To, change.PID, change.Output, change.Error, ""
}

func (s *Status) applyModel(change ModelChange) {
	launch := &s.Launch
	launch.Model, launch.Thinking, launch.ModelReason = change.Model, change.Thinking, change.Reason
	if s.Moved = !change.Fallback; s.Moved {
		// The new model replaces the head of the pool, and the fallbacks stay.
		fallbacks := without(launch.Pool[min(1, len(launch.Pool)):], func(other Candidate) bool { return other.Model == change.Model })
		launch.Pool = append([]Candidate{{Model: change.Model, Thinking: change.Thinking}}, fallbacks...)
	}
	if s.Run.Turns == 0 {
		s.Run.Model = change.Model
	}
}

func (s *Status) applyReceipt(receipt Receipt) {
	if !slices.Contains(s.Commands, receipt.ID) {
		s.Commands = latest(with(s.Commands, receipt.ID), keptCommands)
	}
	message := receipt.Message
	if message == nil {
		return
	}
	s.Pending = without(s.Pending, func(pending Message) bool { return pending.ID == message.ID })
	switch receipt.State {
	case ReceiptQueued:
		s.Pending = with(s.Pending, *message)
		switch {
		case message.Origin == FromRetarget:
			s.Run.Task = message.Text
		case strings.HasPrefix(message.ID, OncePrefix):
			s.Told = with(s.Told, message.ID)
		case strings.HasPrefix(message.ID, LiftPrefix):
			s.Told = nil
		}
	case ReceiptDelivered:
		s.Begun, s.Finished = true, false
	case ReceiptFailed:
	}
	if message.Origin == FromSteer || message.Origin == FromRetarget {
		s.noteSteer(SteerStatus{ID: message.ID, Text: message.Text, State: receipt.State, Mode: message.Mode, Reason: receipt.Reason})
	}
}

func (s *Status) noteSteer(steer SteerStatus) {
	steers := slices.Clone(s.Run.Steers)
	if at := slices.IndexFunc(steers, func(old SteerStatus) bool { return old.ID == steer.ID }); at >= 0 {
		steers[at] = steer
	} else {
		steers = append(steers, steer)
	}
	if oldest := slices.IndexFunc(steers, func(old SteerStatus) bool { return old.State != ReceiptQueued }); oldest >= 0 && len(steers) > keptSteers {
		steers = slices.Delete(steers, oldest, oldest+1)
	}
	s.Run.Steers = steers
}

func (s *Status) applyDelta(delta Delta) {
	s.Streaming = true
	if delta.Thinking {
		s.Run.Activity = "thinking"
		return
	}
	if room := maxPartial - len(s.Partial); room >= utf8.UTFMax {
		s.Partial += clip(delta.Text, room)
	}
	text := strings.TrimSpace(s.Partial)
	s.Run.Activity = firstLine(text[strings.LastIndexByte(text, '\n')+1:])
}

func (s *Status) applyAssistant(reply Assistant) {
	s.Streaming, s.Partial = false, ""
	text := reply.Answer()
	if strings.TrimSpace(text) != "" {
		s.LastText = clip(text, maxPartial)
	}
	s.Finished = s.Launch.Driver == driverBuiltin && !reply.Cut && text == s.LastText && text != "" &&
		!slices.ContainsFunc(reply.Parts, func(part Part) bool { return part.Call != nil })
	if !reply.Cut {
		s.Run.Turns++
		s.Moved = false
		s.Run.Model = cmp.Or(reply.Model, s.Run.Model)
	}
}

func (s *Status) applyUsage(call CallUsage) {
	s.Run.Usage.add(call)
	if call.Cut {
		s.Run.CutCalls++
	} else if call.Parent != "" {
		s.Run.Turns++ // A subagent's replies are not in the log.
	}
}

func (u *Usage) add(call CallUsage) {
	u.Input += call.Input
	u.Output += call.Output
	u.CacheRead += call.CacheRead
	u.CacheWrite += call.CacheWrite
	if !call.Aside && !call.Cut {
		u.Window = cmp.Or(call.Input+call.CacheRead+call.CacheWrite, u.Window)
		u.WindowLimit = cmp.Or(call.WindowLimit, u.WindowLimit)
	}
	u.Estimate = u.Estimate || call.Estimate
	if call.CostUSD != nil {
		total := *call.CostUSD
		if u.CostUSD != nil {
			total += *u.CostUSD
		}
		u.CostUSD = &total
	}
}

func (s *Status) applyToolStart(call ToolCall) {
	s.Run.ToolCalls++
	s.Run.Activity = firstLine(call.Name + " " + call.Subject)
	s.OpenCalls = with(s.OpenCalls, ToolCall{ID: call.ID, Name: call.Name, Subject: clip(call.Subject, maxLine), Parent: call.Parent})
	// An approval is used up when its call starts, so that no later runner starts the call again.
	s.dropAnswered(call.ID)
}

func (s *Status) applyToolEnd(result ToolResult) {
	open := len(s.OpenCalls)
	s.OpenCalls = without(s.OpenCalls, func(call ToolCall) bool { return call.ID == result.Call })
	// A call that was refused never started, but a loop of them costs as much as any other.
	refused := len(s.OpenCalls) == open
	if refused {
		s.Run.ToolCalls++
	}
	s.dropAnswered(result.Call)
	if !result.Failed || result.Cut {
		s.Failing, s.Failures = "", 0
		return
	}
	s.Run.FailedTools++
	failure := ToolError{Tool: result.Name, Subject: firstLine(result.Subject), Error: clipEnd(result.Output, maxToolError)}
	s.Run.ToolErrors = latest(with(s.Run.ToolErrors, failure), keptToolErrors)
	call := clip(result.Name+" "+result.Subject, maxToolError)
	if refused {
		call = clip(result.Name, maxLine) + ", which is refused"
	}
	if call != s.Failing {
		s.Failing, s.Failures = call, 0
	}
	s.Failures++
}

func (s *Status) dropAnswered(call string) {
	s.Answered = without(s.Answered, func(answered Answered) bool { return answered.Request.WaitsOn(call) })
}

func (s *Status) applyAnswer(answer Answer) {
	isRequest := func(request Request) bool { return request.ID == answer.Request }
	if answer.Withdrawn {
		s.Answered = without(s.Answered, func(answered Answered) bool { return isRequest(answered.Request) })
	}
	at := slices.IndexFunc(s.Run.Requests, isRequest)
	if at < 0 {
		return
	}
	request := s.Run.Requests[at]
	s.Run.Requests = without(s.Run.Requests, isRequest)
	if answer.Withdrawn || request.Call == nil {
		return
	}
	if request.IsForHost() {
		s.Hosts = with(s.Hosts, HostAnswer{Address: request.Call.Subject, Allowed: answer.Text == Allow || answer.Text == Always})
		return
	}
	s.Answered = with(s.Answered, Answered{Request: request, Text: answer.Text})
	if request.Kind == Approval && answer.Text == Always {
		s.Granted = with(s.Granted, *request.Call)
	}
}

// updateAttention derives the attention, and runs the work clock only while nothing is waited for.
func (s *Status) updateAttention(now time.Time) {
	run := &s.Run
	run.Stall = s.Silent
	if s.Failures >= maxRepeats {
		run.Stall = fmt.Sprintf("the same call has failed %d times in a row: %s", s.Failures, firstLine(s.Failing))
	}
	switch {
	case len(run.Requests) > 0:
		run.Attention = AttentionRequest
	case run.Stall != "":
		run.Attention = AttentionStalled
	default:
		run.Attention = ""
	}
	if run.State != Running || slices.ContainsFunc(run.Requests, func(request Request) bool { return !request.IsForHost() }) {
		s.stopClock(now)
	} else if run.WorkingSince.IsZero() {
		run.WorkingSince = now
	}
}

func (s *Status) stopClock(now time.Time) {
	s.Run.Worked, s.Run.WorkingSince = s.Run.WorkedAt(now), time.Time{}
}

// Loss is the change of state for a live run whose runner died. Nobody knows when that was, and after a
// power cut it may be days ago, so only the work that the runner recorded counts.
func (s *Status) Loss() StateChange {
	return StateChange{
		To: Lost, Error: Advice{Verb: Resume, Run: s.Run.ID}.RunError(CodeRunner, "its runner died", "to go on"),
		Worked: max(s.Run.WorkedAt(s.LastEvent), time.Nanosecond), // Zero would leave it to the events' times.
	}
}

func with[T any](list []T, item T) []T { return append(slices.Clip(list), item) }

func without[T any](list []T, drop func(T) bool) []T {
	if !slices.ContainsFunc(list, drop) {
		return list
	}
	if list = slices.DeleteFunc(slices.Clone(list), drop); len(list) == 0 {
		return nil
	}
	return list
}

func latest[T any](list []T, count int) []T { return list[max(0, len(list)-count):] }
