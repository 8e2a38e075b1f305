package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// Grid is what a site does for the runs of a grid: as a host, and for those that another machine has.
type Grid struct {
	gridfile.Folder
	site Site
}

// GridOf returns a site's part in a grid, whether or not it has one.
func GridOf(site Site) Grid {
	return Grid{gridfile.Folder{State: site.Paths.State, Env: site.Env}, site}
}

// Seat returns the site as a host's state folder for one run, which it may not be.
func (g Grid) Seat() gridfile.Seat { return gridfile.Seat{State: g.State} }

// usersCheckout returns a checkout as the user knows it. On a host, a folder with a few of its files stands in for that.
func (g Grid) usersCheckout(launch artifacts.Launch, checkout string) string {
	if launch.Grid == nil || checkout != g.Seat().Path(config.SentProject) {
		return checkout
	}
	return cmp.Or(launch.Grid.Checkout, checkout)
}

// dirOfSource returns the directory of a fork's source. On a host it may be in another seat.
func (g Grid) dirOfSource(id string) string {
	own := g.site.Store.Dir(id)
	if g.site.Store.Has(id) || !g.Seat().Exists() {
		return own
	}
	seats := filepath.Dir(g.State)
	entries, _ := os.ReadDir(seats) // Then the fork starts again from its task, and says so.
	for _, entry := range entries {
		dir := gridfile.Seat{State: filepath.Join(seats, entry.Name())}.Path("runs", id)
		if _, err := os.Lstat(filepath.Join(dir, homeDir)); err == nil {
			return dir
		}
	}
	return own
}

// fence has a runner go on from a sync only once the hub has the log, so that no tool starts without the
// hub's consent. It returns the lease that the runner works under, or "" if it needs none.
func (g Grid) fence() (lease string) {
	seat := g.Seat()
	if lease = seat.Lease(); lease == "" {
		return ""
	}
	artifacts.Observe(g.site.Store, func(id string, offset int64, synced bool) {
		seat.Announce(id, synced)
		if synced && !seat.AwaitAck(id, offset) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // The run may be another machine's by now, and its keepers end the rest.
			select {}
		}
	})
	return lease
}

// TakeOver appends that a host has taken a run, which someone else may have left in the middle of a turn.
// With start, a run that was at work is queued and keeps its owner's lock. Otherwise it is lost, for its parent to resume.
func (g Grid) TakeOver(owner *artifacts.Owner, start bool, placed ...artifacts.Event) error {
	status := owner.Status()
	switch {
	case !status.Run.State.Live():
	case start:
		queued := artifacts.StateChange{To: artifacts.Queued, Worked: status.Loss().Worked}
		placed = slices.Concat(placed, closeTurn(status, true), []artifacts.Event{{State: &queued}})
	default:
		placed = append(placed, comeToRest(status, status.Loss())...)
	}
	return owner.Append(placed...)
}

// Fail ends a run that a host has taken and cannot start.
func (g Grid) Fail(owner *artifacts.Owner, code artifacts.ErrorCode, why error) error {
	return g.site.record(owner, comeToRest(owner.Status(), failure(code, why)))
}

// SayMoved tells a run's agent that it has come to another machine.
func SayMoved(status artifacts.Status) artifacts.Event {
	return say("You now work in " + Folder(status) + ", on another machine. Ignored files and running servers did not come along.")
}

// Deliver is Send for a command that has come from the hub. Its sender reads only the log, so a refusal is recorded too.
func (g Grid) Deliver(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	return deliver(ctx, g.site, status, command)
}

// Send gives a command to the hub, and waits for its first receipt in the mirror. While the run's owner
// cannot be reached, a steer is only queued, and any other verb gives an error that says so.
func (g Grid) Send(ctx context.Context, status artifacts.Status, command artifacts.Command) (artifacts.Receipt, error) {
	id := status.Run.ID
	preview := decide(status, command)
	if preview.refusal != nil && status.Run.Remote.Waiting == "" { // Otherwise a command that waits may change that.
		return artifacts.Receipt{}, preview.refusal
	}
	if preview.rest != nil && (!status.Launch.HasChildren() || status.Run.Machine == "") {
		if receipt, done, err := g.restHere(ctx, status, command); done {
			return receipt, err
		}
	}
	sent, err := g.site.Store.Send(id, command)
	if err != nil {
		return artifacts.Receipt{}, err
	}
	sent.Close()
	answer, err := g.Ask(ctx, gridfile.Errand{Kind: gridfile.Post, Run: id, Name: command.ID})
	if err != nil && ctx.Err() == nil {
		sent.Withdraw()
	}
	if err != nil {
		return artifacts.Receipt{}, err
	}
	return g.awaitReceipt(ctx, status, command, answer.Waiting)
}

func (g Grid) awaitReceipt(ctx context.Context, status artifacts.Status, command artifacts.Command, waiting string) (artifacts.Receipt, error) {
	id, offset, began := status.Run.ID, status.Offset, time.Now()
	for pause := 500 * time.Microsecond; ; pause = min(pause+pause/4, 25*time.Millisecond) {
		receipt, found, err := g.site.findReceipt(id, command.ID, &offset)
		switch {
		case err != nil:
			return receipt, err
		case found && receipt.State == artifacts.ReceiptFailed:
			return receipt, receipt.Err()
		case found:
			return receipt, nil
		case waiting != "" && command.Verb == artifacts.Steer:
			return artifacts.Receipt{ID: command.ID, Verb: command.Verb, State: artifacts.ReceiptQueued, Reason: "it waits for " + waiting}, nil
		case waiting != "":
			return receipt, fmt.Errorf("the %s of run %s waits for %s; it is kept, and takes effect then", command.Verb, status.Run.Label(), waiting)
		case time.Since(began) > ownerPatience:
			waiting = "its machine, which does not answer"
		case time.Since(began) > time.Second:
			if now, err := g.site.Store.Load(id); err == nil && now.Run.Remote != nil && !now.Run.Remote.Heard.IsZero() {
				waiting = now.Run.Remote.Waiting
			}
		}
		if !wait.Sleep(ctx, pause) {
			return receipt, fmt.Errorf("the %s of run %s waits at the hub: %w", command.Verb, id, ctx.Err())
		}
	}
}

// restHere parks or stops a run that no host is at work on, since there may be none to do that. done is false if a host has it.
func (g Grid) restHere(ctx context.Context, status artifacts.Status, command artifacts.Command) (receipt artifacts.Receipt, done bool, err error) {
	if !status.Run.AtRest() && status.Run.Remote.Waiting == "" && status.Run.Machine != "" || g.Seat().Exists() {
		return receipt, false, nil
	}
	holder, err := g.borrow(ctx, gridfile.Errand{Kind: gridfile.Borrow, Run: status.Run.ID})
	if err != nil {
		return receipt, false, nil // The hub is asked again, with the command.
	}
	defer holder.Release()
	now := holder.Status()
	decided := decide(now, command)
	if decided.rest != nil {
		decided.events = append(comeToRest(now, *decided.rest), decided.events...)
	}
	if err := errors.Join(decided.refusal, holder.Append(decided.events...)); err != nil {
		return receipt, true, err
	}
	return artifacts.Receipt{ID: command.ID, Verb: command.Verb, State: artifacts.ReceiptDelivered}, true, nil
}

// hold is Hold for a run that another machine has. A host takes it for good, since its parent goes on with the work.
func (g Grid) hold(ctx context.Context, id string) (*Holder, error) {
	if g.Seat().Exists() {
		if _, err := g.Ask(ctx, gridfile.Errand{Kind: gridfile.TakeHome, Run: id}); err != nil {
			return nil, err
		}
		return g.site.Hold(ctx, id)
	}
	here, _ := g.site.AbsFolder("") // It only stands in for a checkout that is not known.
	holder, err := g.borrow(ctx, gridfile.Errand{Kind: gridfile.Borrow, Run: id, Dir: here, WithWork: true})
	if err == nil && holder.Status().Run.State.Live() {
		holder.Release()
		return nil, ErrLive
	}
	return holder, err
}

func (g Grid) borrow(ctx context.Context, errand gridfile.Errand) (*Holder, error) {
	id := errand.Run
	dir := artifacts.MirrorDir(g.State, id)
	loan, err := filelock.Await(ctx, filepath.Join(dir, gridfile.BorrowLock), filelock.Create|filelock.Shared)
	if err != nil {
		return nil, err
	}
	giveBack := func() {
		filelock.Release(loan)
		// If the hub cannot be told now, the link goes on trying.
		patient, cancel := context.WithTimeout(context.Background(), ownerPatience)
		defer cancel()
		_, _ = g.Ask(patient, gridfile.Errand{Kind: gridfile.Post, Run: id})
	}
	_, err = g.Ask(ctx, errand)
	for err == nil {
		var owner *artifacts.Owner
		owner, err = g.site.Store.Own(id)
		if err == nil {
			return &Holder{Owner: owner, site: g.site, giveBack: giveBack}, nil
		} else if errors.Is(err, artifacts.ErrOwned) {
			time.Sleep(10 * time.Millisecond)
			err = context.Cause(ctx)
		}
	}
	filelock.Release(loan)
	return nil, err
}

// Charge enters the calls that a run has made on another machine in the ledgers of the runs above it and
// of its mission, where those are kept here. It returns a park for the run if its mission has halted.
func (g Grid) Charge(status artifacts.Status, calls []artifacts.Event) (park *artifacts.Command) {
	launch, store := status.Launch, g.site.Store
	above, _ := g.site.Family().ancestors(launch) // One that cannot be read has no limits to keep.
	above = slices.DeleteFunc(above, func(ancestor artifacts.Launch) bool {
		return store.Dir(ancestor.ID) == artifacts.MirrorDir(g.State, ancestor.ID)
	})
	for _, call := range calls {
		// The day's ledger is the host's, and this one is only a tally.
		spend := artifacts.Spend{Time: call.Time, Run: launch.ID, Agent: launch.Agent.Name, Driver: launch.Driver, CallUsage: *call.Usage}
		for _, ancestor := range above {
			_ = spend.AppendTo(store.TreeLedger(ancestor.ID))
		}
		if launch.Mission != "" {
			_ = spend.AppendTo(g.site.Missions().Ledger(launch.Mission))
		}
	}
	g.parkAtLimit(above)
	halt, isHalt := errors.AsType[*artifacts.Error](g.site.Missions().check(launch))
	if !isHalt || !status.Run.State.Live() {
		return nil
	}
	return &artifacts.Command{ID: artifacts.NewCommandID(), Verb: artifacts.Park, Why: halt}
}

// parkAtLimit parks the first of some runs whose tree has used up its budget.
func (g Grid) parkAtLimit(above []artifacts.Launch) {
	if len(above) == 0 {
		return
	}
	settings, err := g.site.Settings(above[0].Cwd)
	if err != nil {
		return
	}
	gauges, _ := g.site.ledgers.Gauges(artifacts.Status{}, above, settings.Limits, time.Now()) // Their own runner meets the same fault.
	for _, gauge := range gauges {
		if gauge.Run != "" && blocks(gauge, modelCall) {
			(&budgetGuard{site: g.site}).parkAbove(gauge.Run, "", gauge.Error())
			return
		}
	}
}
