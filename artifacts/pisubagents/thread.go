package pisubagents

import (
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// keptSteers bounds the steers, and their texts, that are kept for a run.
const keptSteers = 200

// thread is what one conversation adds up to, and where its transcript lies in its file.
type thread struct {
	run   string
	file  *tail
	lines []line
	// sum folds the transcript by the same rules as a run of muster's own.
	sum artifacts.Status

	task  string
	begun bool
	// ending is set once the run was told to stop or pause, so that a call that fails was cut.
	ending bool

	// heard holds the messages after the task, and queued those that pi has said it holds.
	heard  []heard
	queued []artifacts.Message

	answers map[string]artifacts.Answer
	// answered is when a request was last closed, and waited is the time for which any was open.
	answered time.Time
	waited   time.Duration
}

type heard struct {
	artifacts.Message
	at time.Time
	// line is the message's place among the thread's lines.
	line int
}

func newThread(run string, file *tail) *thread {
	return &thread{run: run, file: file, answers: map[string]artifacts.Answer{}}
}

// take adds the record on a line of the thread's file.
func (t *thread) take(r *record, l line) {
	switch role := r.role(); {
	case r.Type == "queue_update":
		t.noteQueue(slices.Concat(r.Steering, r.FollowUp))
	case role == roleUser && !t.begun:
		t.task, t.begun = unwrapTask(r.Message.Content.text()), true
		return
	case role == roleUser:
		t.heard = latest(append(t.heard, heard{unwrapSteer(r.Message.Content.text()), r.time(), len(t.lines)}))
	case role == roleAssistant:
		l.asked, t.begun = t.sum.Asked, true
	case role == roleTool:
		// A log tells of each result twice, and the first closes the call.
		at := slices.IndexFunc(t.sum.OpenCalls, func(call artifacts.ToolCall) bool { return call.ID == r.Message.ToolCallID })
		if at < 0 {
			return
		}
		l.subject, l.cut = t.sum.OpenCalls[at].Subject, t.ending
		if request, ok := t.requestOf(r.Message.ToolCallID); ok {
			l.id, t.answered = request.ID, r.time()
			t.waited += max(0, t.answered.Sub(request.Asked))
		}
	}
	events := translate(t.run, r, l)
	for _, event := range events {
		t.sum.Apply(event)
		if event.Answer != nil {
			t.answers[event.Answer.Request] = *event.Answer
		}
	}
	if len(events) > 0 {
		t.lines = append(t.lines, l)
	}
}

func (t *thread) noteQueue(texts []string) {
	for _, text := range texts {
		steer := unwrapSteer(text)
		if !slices.ContainsFunc(t.queued, func(old artifacts.Message) bool { return old.Text == steer.Text && old.Mode == steer.Mode }) {
			t.queued = latest(append(t.queued, steer))
		}
	}
}

// requestOf returns the request that a call waits on. Early versions name no call, and get the oldest.
func (t *thread) requestOf(call string) (artifacts.Request, bool) {
	for _, request := range t.sum.Run.Requests {
		if call == "" || request.WaitsOn(call) {
			return request, true
		}
	}
	return artifacts.Request{}, false
}

func latest[T any](list []T) []T { return list[max(0, len(list)-keptSteers):] }

// session follows a pi session file, for a child that has no events in a log.
type session struct {
	file   tail
	thread *thread
}

// readOn reads what the step has added to its session. The file may also hold the history that the
// step was forked from, and the work of a later run that resumed it.
func (s *session) readOn(run string, step step) {
	restart := func() { s.thread = newThread(run, &s.file) }
	if s.thread == nil || s.file.path != step.SessionFile {
		s.file = tail{path: step.SessionFile}
		restart()
	}
	from, until := step.StartedAt.time(), step.ended().time()
	s.file.readOn(restart, func(text []byte, at int64) {
		r, ok := parseRecord(text)
		if !ok {
			return
		}
		if when := r.time(); when.IsZero() || !when.Before(from) && (until.IsZero() || when.Before(until.Add(time.Second))) {
			s.thread.take(r, line{at: at, size: len(text)})
		}
	})
}
