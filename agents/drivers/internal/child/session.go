package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// maxRestarts bounds how often a program that exits in silence is started again.
	maxRestarts  = 2
	greetTimeout = 2 * time.Minute
	// settleTimeout is how long an interrupted CLI has to come to rest before it is ended.
	settleTimeout = 3 * time.Second
)

var (
	errReopen = errors.New("the conversation needs a new process")
	errSilent = errors.New("the program exited in silence")
)

// Session is a run's conversation with a CLI, through as many processes as that takes. It leads each
// turn, and its parts keep what the turn sends, asks and records.
type Session struct {
	Spec       agents.Spec
	Vitals     *Vitals
	Meter      *Meter
	Transcript *Transcript
	Outbox     *Outbox
	Requests   *Requests

	cli      CLI
	host     agents.Host
	turn     *turn
	cures    *cures
	restarts int
	// process is nil while there is none, and protocol speaks with the latest.
	process  *process
	protocol Protocol
	// posts carries work from other goroutines to that of the turn.
	posts chan func()
}

// openSession starts a CLI on the run's conversation.
func openSession(ctx context.Context, cli CLI, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	s := newSession(cli, spec, host)
	s.Outbox.loadJoined()
	end := s.newTurn(ctx)
	defer end()
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func newSession(cli CLI, spec agents.Spec, host agents.Host) *Session {
	s := &Session{
		Spec: spec, Vitals: newVitals(host), cli: cli, host: host, turn: &turn{}, posts: make(chan func()),
		cures: &cures{refused: map[failure.Cause]bool{}, remedied: map[failure.Cause]bool{}},
	}
	s.Meter = &Meter{
		host: host, turn: s.turn, settings: spec.Settings,
		preamble: cli.PromptTokens + tokensIn(len(spec.Launch.Agent.Prompt)),
	}
	s.Transcript = &Transcript{
		host: host, turn: s.turn, meter: s.Meter, cures: s.cures,
		timeouts: timeouts{tool: spec.Launch.Agent.ToolTimeout, bash: spec.Settings.Limits.BashTimeout},
	}
	s.Outbox = &Outbox{
		host: host, turn: s.turn, transcript: s.Transcript, meter: s.Meter, cures: s.cures,
		filesOf: spec.FilesOf, cliName: cli.Name, joinedPath: filepath.Join(spec.Dir, joinedFile),
		hasCommands: cli.Listing != nil, isWhole: IsWhole(spec.Launch.Agent),
		origin: Origin{Handle: spec.Handle, Fork: spec.Forking && spec.Handle != ""},
	}
	s.Requests = &Requests{
		host: host, turn: s.turn, transcript: s.Transcript, abandon: s.Abandon,
		pending: map[string]context.CancelFunc{}, replies: make(chan func()),
	}
	return s
}

// Turn implements agents.Conversation.
func (s *Session) Turn(ctx context.Context) (string, error) {
	s.cures.gotFurther()
	for {
		var batch Batch
		answer, err := s.attempt(ctx, func() {
			batch = s.Outbox.firstBatch()
			s.protocol.Begin(batch)
		})
		if err == nil && s.turn.commanded && batch.Command != nil {
			answer, goesOn := s.afterCommand(batch, answer)
			if goesOn && s.turn.broken == nil {
				continue
			}
			return answer, s.turn.broken
		}
		if errors.Is(err, errSilent) || errors.Is(err, errTimedOut) {
			continue
		}
		remedy, curable := s.remedyFor(err)
		if !curable {
			return answer, err
		}
		if err := s.cure(ctx, remedy, err); err != nil {
			return "", err
		}
	}
}

// Close implements agents.Conversation.
func (s *Session) Close() error {
	s.disconnect()
	return MaskRecords(s.Spec)
}

// newTurn starts the parts afresh, and returns what ends the turn.
func (s *Session) newTurn(ctx context.Context) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	*s.turn = turn{ctx: ctx}
	s.Transcript.reset()
	return func() {
		cancel()
		s.Requests.close()
		s.Vitals.Reset()
	}
}

// attempt has begin start one turn of the CLI, and follows it to its end.
func (s *Session) attempt(ctx context.Context, begin func()) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	end := s.newTurn(ctx)
	defer end()
	if s.process != nil && s.Outbox.taken {
		select {
		case <-s.process.Done():
			s.disconnect() // it went between two turns, so nothing is lost
		default:
		}
	}
	if s.process == nil {
		if err := s.connect(ctx); err != nil {
			return "", err
		}
	}
	begin()
	s.follow(ctx)
	s.protocol.CountCutCall()
	if !s.turn.finished && s.cli.Stubborn {
		s.process.Kill()
	}
	if !s.turn.finished || s.turn.discards {
		s.disconnect()
	}
	s.Outbox.SaveJoined()
	switch {
	case s.turn.cutting:
		return "", s.turn.err
	case s.turn.broken != nil:
		return "", s.turn.broken
	}
	s.Transcript.close()
	if s.turn.err != nil {
		return "", s.turn.err
	}
	return s.turn.answer, s.turn.broken
}

// follow serves the CLI until it is idle, has broken, or has failed to settle after an interrupt.
func (s *Session) follow(ctx context.Context) {
	done := ctx.Done()
	var giveUp <-chan time.Time
	for !s.turn.finished && s.turn.broken == nil {
		if s.turn.cutting && giveUp == nil {
			done, giveUp = nil, time.After(settleTimeout)
		}
		late, timeout := s.nextTimeout()
		select {
		case out := <-s.process.lines:
			s.receive(out)
		case <-timeout:
			// No CLI can cut one call alone, so the turn is cut, and the next says why.
			s.Outbox.word = s.Transcript.timeOut(late)
			s.Abandon(errTimedOut)
		case <-s.host.Steered():
			s.protocol.Steer()
		case deliver := <-s.Requests.replies:
			deliver()
		case work := <-s.posts:
			work()
		case <-s.Vitals.pulse:
			s.Vitals.beat()
		case <-done:
			s.Abandon(ctx.Err())
		case <-giveUp:
			return
		}
	}
}

// nextTimeout is the transcript's, but there is none while the supervisor is asked, since a CLI may hold
// back its other calls until the reply.
func (s *Session) nextTimeout() (*openCall, <-chan time.Time) {
	if s.turn.cutting || len(s.Requests.pending) > 0 {
		return nil, nil
	}
	return s.Transcript.nextTimeout()
}

func (s *Session) receive(out output) {
	line := bytes.TrimSpace(out.line)
	switch {
	case errors.Is(out.err, errLongLine):
		s.Check(s.Errorf("sent %v, which is the most that muster reads", out.err))
	case out.err != nil:
		s.Check(s.exitError())
	case isTooDeep(line):
		// It may be a request, for whose answer the CLI would wait for ever.
		s.Check(s.Errorf("sent an event nested deeper than 10,000 levels, which is the most that muster reads"))
	case bytes.HasPrefix(line, []byte("{")):
		s.protocol.Receive(line)
	case len(line) > 0:
		// Text in place of an event is often the only word on why a CLI gave up.
		fmt.Fprintf(&s.process.Stderr, "%s\n", line)
	}
}

// exitError explains an end of output that the protocol did not announce.
func (s *Session) exitError() error {
	if !s.process.Exited() {
		return s.Errorf("closed its output before the end of its turn")
	}
	code := s.process.ExitCode()
	if s.Outbox.taken || s.turn.cutting || s.process.Stderr.String() != "" {
		if !s.process.ready {
			return s.Errorf("exited with status %d as it started", code)
		}
		return s.Errorf("exited with status %d before the end of its turn", code)
	}
	if s.restarts == maxRestarts {
		return s.Errorf("exited with status %d and said nothing, %d times; run it by hand to see why", code, s.restarts+1)
	}
	s.restarts++
	s.Transcript.Notice(artifacts.NoticeRetry, fmt.Sprintf("%s exited with status %d and said nothing; starting it again", s.cli.Name, code))
	return errSilent
}

// connect starts processes until one is ready.
func (s *Session) connect(ctx context.Context) error {
	for {
		s.turn.broken = nil
		s.start()
		s.greet(ctx)
		if s.turn.broken == nil {
			s.Outbox.prepareReplay()
		}
		if s.turn.broken == nil {
			return nil
		}
		s.disconnect()
		if !errors.Is(s.turn.broken, errReopen) && !errors.Is(s.turn.broken, errSilent) {
			return s.turn.broken
		}
	}
}

func (s *Session) start() {
	path, err := s.cli.Find(s.Spec.Env)
	if err != nil {
		s.Check(&artifacts.Error{Code: artifacts.CodeDriver, Message: err.Error()})
		return
	}
	s.protocol, s.Outbox.taken = s.cli.Dial(s, s.Outbox.origin), false
	args, env := s.protocol.Command(Environment(s.Spec.Env).With("PWD", s.Spec.Launch.Cwd))
	if s.turn.broken != nil {
		return
	}
	s.process, err = startProcess(s.host, agents.Program{
		Path: path, Args: append([]string{s.cli.program()}, args...), Dir: s.Spec.Launch.Cwd, Env: env,
	})
	if err != nil {
		s.Check(err)
		return
	}
	s.protocol.Greet()
}

func (s *Session) greet(ctx context.Context) {
	timeout := time.After(greetTimeout)
	for s.turn.broken == nil && !s.process.ready {
		// The wait starts again after a hook, which has the CLI's own timeout.
		inHook := len(s.Vitals.hooks) > 0
		select {
		case out := <-s.process.lines:
			s.receive(out)
		case work := <-s.posts:
			work()
		case <-ctx.Done():
			s.Check(ctx.Err())
		case <-timeout:
			if !inHook {
				s.Check(s.Errorf("did not answer within %v of its start; run it by hand to see why", greetTimeout))
			}
		}
		if inHook {
			timeout = time.After(greetTimeout)
		}
	}
}

func (s *Session) disconnect() {
	if holder, ok := s.protocol.(Holder); ok {
		defer holder.Release()
	}
	if s.process != nil {
		s.process.stop(s.cli.Stubborn)
		s.process = nil
	}
}
