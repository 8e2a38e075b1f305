package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Protocol speaks with one process of a CLI. Its methods and callbacks all run on the goroutine of the
// turn and never block. They act through the Session, which keeps the first error.
type Protocol interface {
	// Command returns the arguments, and adds to the environment.
	Command(env config.Env) ([]string, config.Env)
	// Greet opens the dialogue, which leads to Session.Ready or Session.Reopen.
	Greet()
	// Receive takes a line of the CLI's output.
	Receive(line []byte)
	// Begin starts a turn, which leads to Session.Finish.
	Begin(batch Batch)
	// Steer tells that Outbox.Take may have something new.
	Steer()
	// Interrupt cuts the turn, which leads to Session.Finish once the CLI is idle with nothing queued.
	Interrupt()
	// CountCutCall records the usage of a model call that the end of a turn has left open.
	CountCutCall()
	// Remedy returns the CLI's way to mend a conversation that the provider refuses for this cause.
	Remedy(cause failure.Cause) Remedy
}

// Holder is a Protocol that holds something for its process, such as a port.
type Holder interface {
	// Release is called, at least once, when the process has ended.
	Release()
}

// Origin is the conversation that a process takes up.
type Origin struct {
	// Handle is empty for a new conversation.
	Handle string
	// Fork is set if the conversation is another run's, and must be copied.
	Fork bool
}

// Dial makes the Protocol for a new process.
type Dial func(session *Session, from Origin) Protocol

// Decode reads JSON into a new T. A field of another type than ours is left empty, so that one which
// a later CLI has changed does not cost the whole event. What is not JSON gives the zero value.
func Decode[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value) // it fills all the fields that it can
	return value
}

// Send writes a value to the CLI, as a line of JSON.
func (s *Session) Send(value any) {
	line, err := json.Marshal(value)
	s.Check(err)
	if err == nil {
		s.process.Write(append(line, '\n'))
	}
}

// Check ends the opening or the turn if err is not nil.
func (s *Session) Check(err error) { s.turn.check(err) }

// Errorf makes the error of a CLI that broke, with the tail of its stderr.
func (s *Session) Errorf(format string, args ...any) error {
	message := s.cli.Name + " " + fmt.Sprintf(format, args...)
	if s.process != nil {
		message += s.process.Stderr.Quote()
	}
	return &artifacts.Error{Code: artifacts.CodeDriver, Message: message}
}

// WriteFile puts a file in the driver's folder, and returns its path.
func (s *Session) WriteFile(name string, data []byte) string {
	path := filepath.Join(s.Spec.Dir, name)
	s.Check(writeFile(path, data))
	return path
}

func writeFile(path string, data []byte) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
		return &artifacts.Error{Code: artifacts.CodeDisk, Message: err.Error()}
	}
	return nil
}

// Ready ends the greeting.
func (s *Session) Ready() { s.process.ready = true }

// Reopen tells that the CLI cannot take up the conversation, and has a new process try this handle
// instead. With an empty one, the run starts again from its task.
func (s *Session) Reopen(handle string) {
	s.Outbox.moveTo(handle)
	s.Restart()
}

// Restart has a new process take up the conversation.
func (s *Session) Restart() { s.Check(errReopen) }

// Discard has the process end with this turn, and a new one take up the conversation for the next.
func (s *Session) Discard() { s.turn.discards = true }

// Quit ends a turn that is being cut by ending the process, without a word to it.
func (s *Session) Quit() { s.Check(errReopen) }

// Post has the goroutine of the turn do some work, unless ctx ends first. It is for any other goroutine,
// and waits while there is no turn.
func (s *Session) Post(ctx context.Context, work func()) {
	select {
	case s.posts <- func() {
		if ctx.Err() == nil {
			work()
		}
	}:
	case <-ctx.Done():
	}
}

// After is Post once some time has passed. It does not wait.
func (s *Session) After(ctx context.Context, delay time.Duration, work func()) {
	time.AfterFunc(delay, func() { s.Post(ctx, work) })
}

// Finish ends the turn. The CLI must be idle.
func (s *Session) Finish(answer string, err error) {
	s.turn.finished, s.turn.answer = true, answer
	if !s.turn.cutting {
		s.turn.err = err
	}
}

// Abandon cuts the turn, which then ends with err.
func (s *Session) Abandon(err error) {
	if !s.turn.cutting && !s.turn.finished {
		s.turn.cutting, s.turn.err = true, err
		s.protocol.Interrupt()
	}
}

// Cutting reports whether the turn is being cut.
func (s *Session) Cutting() bool { return s.turn.cutting }

// Context ends with the opening or the turn.
func (s *Session) Context() context.Context { return s.turn.ctx }

// IsReady reports whether the greeting is over.
func (s *Session) IsReady() bool { return s.process.ready }

// IsWhole reports whether the run's agent gets all of the CLI.
func (s *Session) IsWhole() bool { return IsWhole(s.Spec.Launch.Agent) }

// HasTool reports whether the run's agent may call a tool.
func (s *Session) HasTool(tool string) bool { return agents.HasTool(s.Spec.Launch.Agent, tool) }
