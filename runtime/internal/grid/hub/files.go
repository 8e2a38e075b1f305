package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// The limits on a tree of runs.
const (
	maxDepth    = 64
	maxTreeRuns = 20_000
	// maxTreeRows bounds the bytes of its rows, which the hub keeps in memory.
	maxTreeRows = 256 << 20
)

// files is the hub's dealings with logs, blobs and ledgers.
type files struct{ *Hub }

// append stores a piece, if its sender may write that file.
func (h files) append(ctx context.Context, from asker, piece wire.Piece) (wire.Appended, error) {
	file := piece.File
	if len(piece.Row) > 0 {
		piece.Row, _ = json.Marshal(piece.Row) // It was just decoded. Its size counts as it is sent on, with its escapes.
	}
	if len(piece.Data) > wire.MaxPiece || piece.Offset < 0 || piece.Offset > wire.MaxFile || len(piece.Row) > wire.MaxRow {
		return wire.Appended{}, fmt.Errorf("the piece is over a limit: %d GiB for a file, %d KiB for a piece and %d KiB for a row",
			wire.MaxFile>>30, wire.MaxPiece>>10, wire.MaxRow>>10)
	}
	if wire.IsRun(file.Owner) && (file.Name == wire.Events || file.Name == wire.Journal) {
		return h.appendToLog(ctx, from, piece)
	}
	member, _, isLedger := wire.SplitLedger(file.Name)
	switch {
	case file.Owner == wire.Spend && isLedger && member == from.name:
		defer accounts(h).noteGrowth(from.name)
	case wire.IsRepo(file.Owner) && wire.IsBlob(file.Name) && from.desk:
	case wire.IsRun(file.Owner) && wire.IsBlob(file.Name):
		r, err := groups(h).usable(from, file.Owner)
		if err != nil {
			return wire.Appended{}, err
		}
		appended, err := h.appendPlain(ctx, piece)
		if wire.CodeOf(err) == wire.Full {
			h.noteRoom(r, false)
		}
		return appended, err
	default:
		return wire.Appended{}, fmt.Errorf("%s may not write %.80q of %.40q", from.name, file.Name, file.Owner)
	}
	return h.appendPlain(ctx, piece)
}

// appendPlain is for a file that has no epochs.
func (h files) appendPlain(ctx context.Context, piece wire.Piece) (wire.Appended, error) {
	piece.Claim, piece.Checkpoint = wire.Claim{}, wire.Checkpoint{}
	return h.store.File(piece.File).Append(ctx, piece)
}

func (h files) noteRoom(r *run, hasRoom bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.head.lacksRoom = !hasRoom
}

// appendToLog is the fence: it refuses all but the group's present owner, under its present epoch.
func (h files) appendToLog(ctx context.Context, from asker, piece wire.Piece) (wire.Appended, error) {
	told, err := factsOf(piece.Row)
	if err != nil || piece.Checkpoint.Pack != (wire.Pack{}) && (!piece.Checkpoint.IsValid() || piece.Checkpoint.History) {
		return wire.Appended{}, errors.New("the row or the checkpoint of the piece is malformed")
	}
	head, err := groups(h).takeClaimed(from, piece.Claim)
	if err != nil {
		return wire.Appended{}, err
	}
	defer head.turn.Unlock()
	r, err := h.runOf(ctx, head, piece)
	if err != nil {
		return wire.Appended{}, err
	}
	file := h.store.File(piece.File)
	_, earlier, err := file.State(ctx)
	if err != nil {
		return wire.Appended{}, err
	}
	appended, err := file.Append(ctx, piece)
	h.noteRoom(r, wire.CodeOf(err) != wire.Full)
	isShipped := piece.Whole && appended.Next == piece.Offset+int64(len(piece.Data))
	if err != nil || !isShipped || piece.File.Name != wire.Events || len(piece.Row) == 0 {
		return appended, err
	}
	if appended.IsWatched, err = h.takeRow(ctx, r, piece, told); err != nil {
		return appended, err
	}
	if piece.DropsLast && earlier.IsValid() && piece.Checkpoint.IsValid() && earlier.Blob != piece.Checkpoint.Blob {
		_ = h.store.Delete(ctx, wire.File{Owner: r.ID, Name: earlier.Blob}) // It goes with its run at the latest.
	}
	return appended, nil
}

// runOf returns the run that a piece is for. The first piece of a child's log makes that a part of its parent's group.
func (h files) runOf(ctx context.Context, head *run, piece wire.Piece) (*run, error) {
	id := piece.File.Owner
	h.mu.Lock()
	r, parent, noRoom := h.runs[id], h.runs[piece.Parent], head.tree.checkRoom()
	rowBytes := head.tree.rowBytes + len(piece.Row)
	if r != nil {
		rowBytes -= len(r.Row)
	}
	isOurs, mayAdd := r != nil && r.head == head, r == nil && parent != nil && parent.head == head && len(parent.Ancestors) < maxDepth
	var ancestors []string
	if mayAdd {
		ancestors = append(slices.Clip(parent.Ancestors), parent.ID)
	}
	h.mu.Unlock()
	switch {
	case rowBytes > maxTreeRows:
		return nil, fmt.Errorf("the rows of run %s and its family are over the limit of %d MiB", id, maxTreeRows>>20)
	case isOurs:
		return r, nil
	case !mayAdd:
		return nil, fmt.Errorf("run %s is not a part of what was granted with run %s", id, head.ID)
	case noRoom != nil:
		return nil, noRoom
	}
	return groups(h).create(ctx, record{ID: id, Head: head.ID, Ancestors: ancestors})
}

// takeRow tells those who follow a log that it has grown, and reports whether there are any.
func (h files) takeRow(ctx context.Context, r *run, piece wire.Piece, told facts) (isWatched bool, err error) {
	h.mu.Lock()
	if owner := h.members[r.head.Owner]; r.facts.state == "" && owner != nil && len(owner.promised) > 0 {
		owner.promised = owner.promised[1:]
	}
	groups(h).setRow(r, piece.Row, told)
	for follower := range r.followers {
		wait.Wake(follower)
	}
	isWatched, isNews := len(r.followers) > 0, told != r.savedFacts || !told.isLive
	h.mu.Unlock()
	if !isNews {
		return isWatched, nil
	}
	return isWatched, groups(h).save(ctx, r, func(next *record) {
		if !told.isLive {
			next.Tries = 0
		}
	})
}

// read returns a stretch of a file, if the asker may have it.
func (h files) read(ctx context.Context, from asker, reading wire.Reading) (wire.Stretch, error) {
	file := reading.File
	_, _, isLedger := wire.SplitLedger(file.Name)
	switch {
	case reading.Offset < 0:
		return wire.Stretch{}, errors.New("the offset is negative")
	case wire.IsRun(file.Owner) && (file.Name == wire.Events || file.Name == wire.Journal || wire.IsBlob(file.Name)):
		return h.readOfRun(ctx, from, reading)
	case wire.IsRepo(file.Owner) && wire.IsBlob(file.Name) && (from.desk || h.hasRepo(from, reading)):
	case file.Owner == wire.Spend && isLedger && from.desk:
	default:
		return wire.Stretch{}, fmt.Errorf("%s may not read %.80q of %.40q", from.name, file.Name, file.Owner)
	}
	return h.store.File(file).Read(ctx, reading.Offset)
}

// readOfRun also says who has the run, since a reader's row may be older than what it reads.
func (h files) readOfRun(ctx context.Context, from asker, reading wire.Reading) (wire.Stretch, error) {
	r, err := groups(h).usable(from, reading.File.Owner)
	if err != nil {
		return wire.Stretch{}, err
	}
	stretch, err := h.store.File(reading.File).Read(ctx, reading.Offset)
	h.mu.Lock()
	defer h.mu.Unlock()
	stretch.Whereabouts = whereaboutsOf(r)
	return stretch, err
}

// hasRepo reports whether a host has a run of the repository that it wants to read.
func (h files) hasRepo(from asker, reading wire.Reading) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.runs[reading.For]
	return r != nil && mayUse(from, r) && r.head.Baggage.Repo == reading.File.Owner
}
