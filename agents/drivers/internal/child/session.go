package child

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/agents/drivers/internal/piped"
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

// Session is a run's conversation with a CLI, through as many processes as that takes.
type Session struct {
	Spec   agents.Spec
	Vitals *Vitals
	Meter  *Meter

	cli    CLI
	host   agents.Host
	origin Origin
	outbox outbox
	turn   *turn
	// broken is the first error since the opening or the turn began.
	broken   error
	restarts int
	// refused holds the causes for which a remedy was applied, and remedied those since the run last got further.
	refused, remedied map[failure.Cause]bool

	// These belong to the process, which is nil while there is none.
	process  *piped.Process
	protocol Protocol
	lines    chan output
	ready    bool
	// active is set once the process has taken a message. From then on, starting again could repeat work.
	active bool
}

// output is a line of the CLI, or why there are no more.
type output struct {
	line []byte
	err  error
}

// turn is the state of one call of Turn.
type turn struct {
	transcript
	requests
	cutting, finished bool
	answer            string
	err               error
	// cause is what in the conversation the provider refused, if err is such a refusal.
	cause failure.Cause
	// curing is set if the turn applies a remedy, and sends no message.
	curing bool
}

// openSession starts a CLI on the run's conversation.
func openSession(ctx context.Context, cli CLI, spec agents.Spec, host agents.Host) (agents.Conversation, error) {
	s := &Session{
		Spec: spec, Vitals: newVitals(host), cli: cli, host: host,
		refused: map[failure.Cause]bool{}, remedied: map[failure.Cause]bool{},
		origin: Origin{Handle: spec.Handle, Fork: spec.Forking && spec.Handle != ""},
	}
	s.Meter = &Meter{session: s}
	s.loadJoined()
	s.newTurn(ctx)
	defer s.endTurn()
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Turn implements agents.Conversation.
func (s *Session) Turn(ctx context.Context) (string, error) {
	clear(s.remedied)
	for {
		answer, err := s.attempt(ctx, func() { s.protocol.Begin(s.firstBatch()) })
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
	return nil
}

func (s *Session) newTurn(ctx context.Context) {
	s.broken = nil
	s.turn = &turn{transcript: transcript{calls: map[string]*openCall{}}, requests: newRequests(ctx)}
}

func (s *Session) endTurn() {
	s.turn.close()
	s.Vitals.Reset()
}

// attempt has begin start one turn of the CLI, and follows it to its end.
func (s *Session) attempt(ctx context.Context, begin func()) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	s.newTurn(ctx)
	defer s.endTurn()
	if s.process != nil && s.active {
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
	if !s.turn.finished {
		s.disconnect()
	}
	s.SaveJoined()
	switch {
	case s.turn.cutting:
		return "", s.turn.err
	case s.broken != nil:
		return "", s.broken
	}
	s.closeTranscript()
	if s.turn.err != nil {
		return "", s.turn.err
	}
	return s.turn.answer, s.broken
}

// follow serves the CLI until it is idle, has broken, or has failed to settle after an interrupt.
func (s *Session) follow(ctx context.Context) {
	done := ctx.Done()
	var giveUp <-chan time.Time
	for !s.turn.finished && s.broken == nil {
		if s.turn.cutting && giveUp == nil {
			done, giveUp = nil, time.After(settleTimeout)
		}
		late, timeout := s.nextTimeout()
		select {
		case out := <-s.lines:
			s.receive(out)
		case <-timeout:
			s.timeOut(late)
		case <-s.host.Steered():
			s.protocol.Steer()
		case deliver := <-s.turn.replies:
			deliver()
		case <-s.Vitals.pulse:
			s.Vitals.beat()
		case <-done:
			s.Abandon(ctx.Err())
		case <-giveUp:
			return
		}
	}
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
	if s.active || s.turn.cutting || s.process.Stderr.String() != "" {
		if !s.ready {
			return s.Errorf("exited with status %d as it started", code)
		}
		return s.Errorf("exited with status %d before the end of its turn", code)
	}
	if s.restarts == maxRestarts {
		return s.Errorf("exited with status %d and said nothing, %d times; run it by hand to see why", code, s.restarts+1)
	}
	s.restarts++
	s.Notice(artifacts.NoticeRetry, fmt.Sprintf("%s exited with status %d and said nothing; starting it again", s.cli.Name, code))
	return errSilent
}

// connect starts processes until one is ready.
func (s *Session) connect(ctx context.Context) error {
	for {
		s.broken = nil
		s.start()
		s.greet(ctx)
		if s.broken == nil {
			s.prepareReplay()
		}
		if s.broken == nil {
			return nil
		}
		s.disconnect()
		if !errors.Is(s.broken, errReopen) && !errors.Is(s.broken, errSilent) {
			return s.broken
		}
	}
}

func (s *Session) start() {
	path, err := s.cli.Find(s.Spec.Env)
	if err != nil {
		s.Check(&artifacts.Error{Code: artifacts.CodeDriver, Message: err.Error()})
		return
	}
	s.protocol, s.ready, s.active = s.cli.Dial(s, s.origin), false, false
	args, env := s.protocol.Command(Environment(s.Spec.Env).With("PWD", s.Spec.Launch.Cwd))
	if s.broken != nil {
		return
	}
	process, err := piped.Start(s.host, agents.Program{
		Path: path, Args: append([]string{s.cli.Name}, args...), Dir: s.Spec.Launch.Cwd, Env: env,
	})
	if err != nil {
		s.Check(err)
		return
	}
	lines := make(chan output)
	s.process, s.lines = process, lines
	go func() {
		defer close(lines)
		reader := bufio.NewReaderSize(process.Stdout, 64<<10)
		for {
			line, err := readLine(reader)
			lines <- output{line, err}
			if err != nil {
				return
			}
		}
	}()
	s.protocol.Greet()
}

func (s *Session) greet(ctx context.Context) {
	timeout := time.After(greetTimeout)
	for s.broken == nil && !s.ready {
		// The wait starts again after a hook, which has the CLI's own timeout.
		inHook := len(s.Vitals.hooks) > 0
		select {
		case out := <-s.lines:
			s.receive(out)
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
	if s.process == nil {
		return
	}
	// A CLI whose output is not read cannot finish saving its conversation.
	var drain sync.WaitGroup
	drain.Go(func() {
		for open := true; open; {
			_, open = <-s.lines
		}
	})
	s.process.Stop()
	drain.Wait()
	s.process = nil
}
