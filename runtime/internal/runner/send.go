package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/bell"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// ownerPatience is how long a command waits for an owner that holds the lock and does not answer.
const ownerPatience = time.Minute

// Send gives a command to a run's owner, or acts as the owner if there is none. It returns the
// command's first receipt, with an error if that is a failure. What would fail as the run stands is
// refused before anything is written.
func (s Site) Send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	command.ID = cmp.Or(command.ID, artifacts.NewCommandID())
	if status.Run.Remote != nil {
		return GridOf(s).Send(ctx, status, command)
	}
	preview := decide(status, command)
	err := preview.refusal
	if command.Verb == artifacts.Resume && status.Run.State.Live() && !slices.Contains(status.Run.Unsupported, string(artifacts.Resume)) {
		// The owner may only be recording the runner's death, so it is left to say.
		err = nil
	}
	if err == nil && preview.wakes {
		err = s.checkWake(ctx, status, command)
	}
	if err != nil {
		return artifacts.Receipt{}, err
	}
	return deliver(ctx, s, status, command)
}

func deliver(ctx context.Context, s Site, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	id := status.Run.ID
	sent, err := s.post(id, command)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	defer sent.Close()

	offset, began := status.Offset, time.Now()
	for pause := time.Millisecond; ; pause = min(pause+pause/2, 25*time.Millisecond) {
		settleErr := s.Settle(ctx, id, command.ID)
		receipt, found, err := s.findReceipt(id, command.ID, &offset)
		switch {
		case settleErr != nil && !errors.Is(settleErr, artifacts.ErrOwned):
			sent.Withdraw()
			return receipt, settleErr
		case err != nil:
			return receipt, err
		case found && receipt.State == artifacts.ReceiptFailed:
			return receipt, receipt.Err()
		case found:
			return receipt, nil
		case time.Since(began) > ownerPatience:
			return receipt, fmt.Errorf("the runner of %s (pid %d) does not answer; the %s stays in its inbox, and takes effect if it goes on or is killed", id, status.Run.PID, command.Verb)
		}
		if !wait.Sleep(ctx, pause) {
			return receipt, fmt.Errorf("the %s stays in the inbox of run %s: %w", command.Verb, id, ctx.Err())
		}
	}
}

// post puts a command in a run's inbox, and wakes the runner if there is one.
func (s Site) post(id string, command artifacts.Command) (*artifacts.Sent, error) {
	sent, err := s.Store.Send(id, command)
	if err == nil {
		bell.Ring(filepath.Join(s.Store.Dir(id), wakeFile))
	}
	return sent, err
}

// findReceipt reads a run's log on from *offset, up to a command's next receipt.
func (s Site) findReceipt(id, command string, offset *int64) (artifacts.Receipt, bool, error) {
	for {
		page, err := s.Store.EventsAfter(id, *offset)
		if err != nil {
			return artifacts.Receipt{}, false, err
		}
		*offset = page.End
		for _, event := range page.Events {
			if event.Receipt != nil && event.Receipt.ID == command {
				return *event.Receipt, true, nil
			}
		}
		if !page.More {
			return artifacts.Receipt{}, false, nil
		}
	}
}
