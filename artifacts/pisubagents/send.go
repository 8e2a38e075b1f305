package pisubagents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

const (
	// maxSteer is the longest steer that pi-subagents takes. It drops a longer one silently.
	maxSteer = 128 << 10
	// patience is how long a command waits for a runner that does not answer.
	patience = time.Minute
	// replyPatience is how long a reply is followed. The result of its call can wait on other calls.
	replyPatience = 10 * time.Second
)

var errNoAnswer = errors.New("pi-subagents did not answer")

// Send gives a run a steer, a park, a stop or a reply. A park or a stop returns once the run is at
// rest. A steer returns its first receipt, and later ones show in the run's Steers under the command's
// id. A receipt that has failed comes with an error.
func (s *Source) Send(ctx context.Context, id string, command artifacts.Command) (artifacts.Receipt, error) {
	if !validID(command.ID) {
		return artifacts.Receipt{}, fmt.Errorf("%q cannot be the id of a command", command.ID)
	}
	if (command.Verb == artifacts.Steer || command.Verb == artifacts.Reply) && strings.TrimSpace(command.Text) == "" {
		return artifacts.Receipt{}, fmt.Errorf("the %s is empty; say what to tell the agent", command.Verb)
	}
	switch command.Verb {
	case artifacts.Steer:
		return s.steer(ctx, id, command)
	case artifacts.Reply:
		return s.reply(ctx, id, command)
	case artifacts.Park, artifacts.Stop:
		return s.bringToRest(ctx, id, command)
	}
	run, err := s.Load(id)
	if err == nil {
		err = cmp.Or(Refusal(run, command.Verb), fmt.Errorf("run %s belongs to pi-subagents, which has no %s", id, command.Verb))
	}
	return artifacts.Receipt{}, err
}

// with calls use with the run as it is now.
func (s *Source) with(id string, use func(view) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := s.find(id)
	if err != nil {
		return err
	}
	return use(v)
}

// await reads a run again and again until done accepts it. After limit, the error is errNoAnswer.
func (s *Source) await(ctx context.Context, id string, limit time.Duration, done func(view) bool) error {
	began := time.Now()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		var over bool
		if err := s.with(id, func(v view) error { over = done(v); return nil }); err != nil || over {
			return err
		} else if time.Since(began) > limit {
			return errNoAnswer
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (s *Source) steer(ctx context.Context, id string, command artifacts.Command) (receipt artifacts.Receipt, err error) {
	if len(command.Text) > maxSteer {
		return receipt, fmt.Errorf("the text has %d bytes, and pi-subagents takes up to %d KiB; put it in a file and steer with its path", len(command.Text), maxSteer>>10)
	}
	command.Mode = cmp.Or(command.Mode, artifacts.ModeSteer)
	// A workflow's detached child has no inbox until it has a folder.
	if err := s.awaitFolder(ctx, id); err != nil {
		return receipt, err
	}
	var file *postedFile
	err = s.with(id, func(v view) (err error) {
		if err := cmp.Or(Refusal(v.Run, artifacts.Steer), modeRefusal(v.Run, command.Mode)); err != nil {
			return err
		}
		if file, err = postControlFile(v.entry, command); err != nil {
			return fmt.Errorf("steer run %s: %w", id, err)
		} else if file == nil {
			return fmt.Errorf("run %s is ending, and takes no more steers; %s", id, howToResume(v.Run))
		}
		return nil
	})
	if err != nil {
		return receipt, err
	}
	err = s.await(ctx, id, patience, func(v view) bool {
		var found bool
		if receipt, found = receiptOf(v.Run, command.ID); !found && !v.State.Live() {
			file.withdraw()
			receipt = artifacts.Receipt{ID: command.ID, Verb: artifacts.Steer, State: artifacts.ReceiptFailed, Reason: Refusal(v.Run, artifacts.Steer).Error()}
		}
		return receipt.State != ""
	})
	if err != nil {
		return receipt, unanswered(id, command.Verb, file, err)
	}
	receipt.Message = &artifacts.Message{ID: command.ID, Origin: artifacts.FromSteer, Mode: command.Mode, Text: command.Text}
	if receipt.State == artifacts.ReceiptFailed {
		return receipt, errors.New(cmp.Or(receipt.Reason, "pi-subagents turned the steer down"))
	}
	return receipt, nil
}

func (s *Source) awaitFolder(ctx context.Context, id string) error {
	err := s.await(ctx, id, patience, func(v view) bool { return !v.isStarting() })
	if errors.Is(err, errNoAnswer) {
		return fmt.Errorf("run %s has not started yet; try again once it is running", id)
	}
	return err
}

func receiptOf(run artifacts.Run, id string) (artifacts.Receipt, bool) {
	at := slices.IndexFunc(run.Steers, func(steer artifacts.SteerStatus) bool { return steer.ID == id })
	if at < 0 {
		return artifacts.Receipt{}, false
	}
	steer := run.Steers[at]
	message := &artifacts.Message{ID: id, Origin: artifacts.FromSteer, Mode: steer.Mode, Text: steer.Text}
	return artifacts.Receipt{ID: id, Verb: artifacts.Steer, State: steer.State, Reason: steer.Reason, Message: message}, true
}

// unanswered takes back a command that is no longer waited for, and says what became of it.
func unanswered(id string, verb artifacts.Verb, file *postedFile, cause error) error {
	if file.withdraw() {
		return fmt.Errorf("run %s has not taken the %s, so it was withdrawn: %w", id, verb, cause)
	}
	return fmt.Errorf("the %s may still take effect, which muster status %s will show: %w", verb, id, cause)
}

func (s *Source) bringToRest(ctx context.Context, id string, command artifacts.Command) (artifacts.Receipt, error) {
	if err := s.awaitFolder(ctx, id); err != nil {
		return artifacts.Receipt{}, err
	}
	var file *postedFile
	var run artifacts.Run
	achieved := func() bool {
		return command.Verb == artifacts.Stop && run.State.Ended() || command.Verb == artifacts.Park && run.State == artifacts.Parked
	}
	err := s.with(id, func(v view) (err error) {
		run = v.Run
		if achieved() {
			return nil
		} else if err := Refusal(run, command.Verb); err != nil {
			return err
		}
		if file, err = postControlFile(v.entry, command); err != nil {
			return fmt.Errorf("%s run %s: %w", command.Verb, id, err)
		}
		return nil
	})
	if err != nil {
		return artifacts.Receipt{}, err
	}
	atRest := func(v view) bool {
		run = v.Run
		return !run.State.Live()
	}
	if err := s.await(ctx, id, patience, atRest); err != nil {
		return artifacts.Receipt{}, unanswered(id, command.Verb, file, err)
	}
	receipt := artifacts.Receipt{ID: command.ID, Verb: command.Verb, State: artifacts.ReceiptDelivered}
	untaken := file.withdraw()
	if !achieved() {
		err = Refusal(run, command.Verb)
		receipt.State, receipt.Reason = artifacts.ReceiptFailed, err.Error()
	} else if untaken || file == nil {
		receipt.Reason = "it was " + string(run.State) + " already"
	}
	return receipt, err
}

func (s *Source) reply(ctx context.Context, id string, command artifacts.Command) (artifacts.Receipt, error) {
	var file *postedFile
	request := command.Request
	err := s.with(id, func(v view) (err error) {
		if request == "" && len(v.Requests) == 1 {
			request = v.Requests[0].ID
		}
		at := slices.IndexFunc(v.Requests, func(open artifacts.Request) bool { return open.ID == request })
		if at < 0 {
			return v.whyClosed(request)
		}
		if file, err = postReply(v.requestFiles[at], command.Text); errors.Is(err, fs.ErrExist) {
			return v.whyClosed(request)
		} else if err != nil {
			return fmt.Errorf("reply to %s: %w", request, err)
		}
		return nil
	})
	if err != nil {
		return artifacts.Receipt{}, err
	}
	receipt := artifacts.Receipt{ID: command.ID, Verb: artifacts.Reply, State: artifacts.ReceiptQueued}
	var unused error
	// The reply stands whether or not it is seen to arrive, and then its receipt stays queued.
	_ = s.await(ctx, id, replyPatience, func(v view) bool {
		answer, closed := v.thread.answers[request]
		if closed && strings.TrimSpace(answer.Text) == strings.TrimSpace(command.Text) {
			receipt.State = artifacts.ReceiptDelivered
		} else if closed || !v.State.Live() {
			file.withdraw()
			unused = v.whyClosed(request)
			receipt.State, receipt.Reason = artifacts.ReceiptFailed, unused.Error()
		}
		return receipt.State != artifacts.ReceiptQueued
	})
	return receipt, unused
}

// whyClosed says why a request cannot be answered.
func (v *view) whyClosed(request string) error {
	answer, closed := v.thread.answers[request]
	waiting := slices.ContainsFunc(v.thread.sum.Run.Requests, func(r artifacts.Request) bool { return r.ID == request })
	switch {
	case request == "":
		return cmp.Or(Refusal(v.Run, artifacts.Reply), fmt.Errorf("run %s has %d open requests; name one of those that muster requests lists", v.id, len(v.Requests)))
	case closed && answer.Withdrawn:
		return fmt.Errorf("request %s expired or was withdrawn, so your reply was not used; muster status %s shows where its run stands", request, v.id)
	case closed:
		return steerAdvice(v.id).Errorf("request %s was answered already, with %.200q, so your reply was not used; to add to that", request, answer.Text)
	case waiting && !v.State.Live():
		return fmt.Errorf("run %s %s, so your reply was not used; %s", v.id, describeRest(v.State), howToResume(v.Run))
	case waiting:
		return steerAdvice(v.id).Errorf("request %s was answered already or has expired, so your reply was not used; to tell its run", request)
	}
	return fmt.Errorf("there is no open request %q; to list the open ones: muster requests", request)
}
