// Package demo runs a real fleet, with real tools on a scratch repository, against a scripted model.
//
// A story is a file with one function that returns its script, and an entry in stories.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/cmd/muster/internal/logview"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui"
)

// Show opens the dashboard on the demo's fleet, and leaves nothing behind when it is closed. Of env
// it uses only PATH, to find git and sh, and TMPDIR.
func Show(ctx context.Context, env config.Env) (err error) {
	s, err := openScratchFleet(ctx, env, lifelike())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close(ctx)) }()

	for _, story := range stories() {
		if _, err := s.launch(ctx, story); err != nil {
			return err
		}
	}
	if _, err := s.startMission(ctx); err != nil {
		return err
	}
	return tui.Run(ctx, s.fleet, tui.Options{Dir: s.shop, Banner: "demo · scripted model"})
}

// Play runs every story to its end, answers the requests and writes the transcripts to w, as they
// happen. It fails if a story does not end as it is written.
func Play(ctx context.Context, env config.Env, w io.Writer) (err error) {
	// Left alone, a reader that goes away would end the process before it has cleaned up.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	s, err := openScratchFleet(ctx, env, tempo{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close(ctx)) }()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	out := &sharedWriter{w: w, fail: fail}
	fmt.Fprint(out, "muster demo: real agents and tools on a scratch repository, with a scripted model.\n\n")
	var players sync.WaitGroup
	for _, story := range stories() {
		players.Go(func() {
			if err := s.play(ctx, story, out); err != nil {
				fail(err)
			}
		})
	}
	players.Go(func() {
		if err := s.playMission(ctx, out); err != nil {
			fail(err)
		}
	})
	players.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err := s.land(ctx, out); err != nil {
		return err
	}
	_, err = fmt.Fprint(out, "\nEvery run has ended, one of them failing on purpose. In a terminal, muster demo shows them on the dashboard.\n")
	return err
}

func (s *scratchFleet) play(ctx context.Context, story story, w io.Writer) error {
	run, err := s.launch(ctx, story)
	if err != nil {
		return err
	}
	prefix := fmt.Sprintf("%-9s │ ", story.name)
	printer := logview.New(w, logview.Options{Prefix: prefix})
	if run, err = s.follow(ctx, story, run.ID, 0, printer); err != nil || story.gate == "" || story.lands {
		return err
	}
	if err := s.comment(ctx, run.ID, story.comment); err != nil {
		return err
	}
	if _, err := s.follow(ctx, story, run.ID, run.Seq, printer); err != nil {
		return err
	}
	return s.apply(ctx, run.ID, prefix, w)
}

// follow prints a run's events after the one numbered seen, until it has ended as its story is written.
func (s *scratchFleet) follow(ctx context.Context, story story, id string, seen int64, printer *logview.Printer) (artifacts.Run, error) {
	for event, err := range s.fleet.Follow(ctx, id, runtime.FollowSpec{}) {
		if err == nil && event.Seq > seen {
			printer.Print(event)
			if event.Request != nil {
				err = s.supervise(ctx, story, *event.Request)
			}
		}
		if err != nil {
			return artifacts.Run{}, err
		}
	}
	run, err := s.fleet.Get(id)
	if err == nil && run.State != story.ends {
		err = fmt.Errorf("the demo's run %s should be %s, but is %s; its transcript above says why", story.name, story.ends, run.State)
	}
	return run, err
}

// supervise stands in for the person. It steers while the run waits, when it cannot come too late.
func (s *scratchFleet) supervise(ctx context.Context, story story, request artifacts.Request) error {
	if story.steer != "" {
		if _, err := s.fleet.Steer(ctx, request.Run, story.steer, artifacts.ModeSteer); err != nil {
			return err
		}
	}
	_, err := s.fleet.Reply(ctx, request.ID, story.reply)
	return err
}

func (s *scratchFleet) launch(ctx context.Context, story story) (artifacts.Run, error) {
	spec := runtime.LaunchSpec{Agent: story.agent, Task: story.task, Name: story.name, Model: story.model, Cwd: s.shop}
	var launched runtime.Launched
	var err error
	if story.workflow != "" {
		launched, err = s.fleet.LaunchWorkflow(ctx, runtime.WorkflowSpec{Script: story.workflow, Goal: story.task, Defaults: spec})
	} else {
		spec.Worktree, spec.Watchdog = new(story.gate != ""), new(story.watched)
		if story.gate != "" {
			spec.Gates = []string{story.gate}
		}
		launched, err = s.fleet.Launch(ctx, spec)
	}
	if err != nil {
		return artifacts.Run{}, fmt.Errorf("launching the demo's run %s: %w", story.name, err)
	}
	return launched.Run, nil
}

// sharedWriter keeps the writes of several runs whole, and ends the play when one fails.
type sharedWriter struct {
	mu   sync.Mutex
	w    io.Writer
	fail context.CancelCauseFunc
}

func (s *sharedWriter) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.w.Write(p)
	if err != nil {
		s.fail(err)
	}
	return n, err
}
