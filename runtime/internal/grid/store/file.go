package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

const (
	headerName = "Muster-Piece"
	// maxSteps is how many pieces one read looks at, so that it holds up no append for long.
	maxSteps = 200
	// keptPieces is how many of a file's latest pieces stay in memory, once nobody has read it for indexFor.
	keptPieces = 32
	indexFor   = 10 * time.Second
)

// header goes with each piece. That of the last one is all that an append needs to know.
type header struct {
	Epoch  int64 `json:"epoch"`
	Offset int64 `json:"offset"`
	// Before is the number of the piece that this one follows. It skips the half of a shipment that a former owner left.
	Before uint64 `json:"before"`
	// Whole is where the last whole shipment ends, and WholeAt the number of its last piece, or 0 if that is this one.
	Whole      int64           `json:"whole"`
	WholeAt    uint64          `json:"whole_at"`
	Checkpoint wire.Checkpoint `json:"checkpoint,omitzero"`
}

// File is an append-only file, kept as pieces on one subject. It is safe for concurrent use.
type File struct {
	store   *Store
	subject string
	// opened is guarded by the store's lock.
	opened time.Time

	mu     sync.Mutex
	loaded bool
	// last is the header of the piece with the number lastAt, and end is where that ends.
	last   header
	lastAt uint64
	end    int64
	// index has the latest pieces, and before is the number of the one that they follow.
	index  []indexed
	before uint64
	readAt time.Time
}

type indexed struct {
	number uint64
	offset int64
}

func subjectOf(file wire.File) string { return filePrefix + file.Owner + "." + file.Name }

// File returns a file, which is empty until something is appended.
func (s *Store) File(name wire.File) *File {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.open[name]
	if file == nil {
		file = &File{store: s, subject: subjectOf(name)}
		s.open[name] = file
	}
	file.opened = time.Now()
	return file
}

func headerOf(message *jetstream.RawStreamMsg) (h header, err error) {
	err = json.Unmarshal([]byte(message.Header.Get(headerName)), &h)
	if h.WholeAt == 0 && h.Whole > 0 {
		h.WholeAt = message.Sequence
	}
	return h, err
}

func (f *File) load(ctx context.Context) error {
	if f.loaded {
		return nil
	}
	f.last, f.lastAt, f.end, f.index, f.before = header{}, 0, 0, nil, 0
	message, err := f.store.files.GetLastMsgForSubject(ctx, f.subject)
	if err == nil {
		f.last, err = headerOf(message)
		f.lastAt, f.before, f.end = message.Sequence, message.Sequence, f.last.Offset+int64(len(message.Data))
	}
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return faultOf(err)
	}
	f.loaded = true
	return nil
}

// State says where the file's last whole shipment ends, and which checkpoint went with that.
func (f *File) State(ctx context.Context) (end int64, checkpoint wire.Checkpoint, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err = f.load(ctx)
	return f.last.Whole, f.last.Checkpoint, err
}

// Append stores what is new of a piece, and returns once that is synced. A new epoch goes on from the last whole shipment.
func (f *File) Append(ctx context.Context, piece wire.Piece) (wire.Appended, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(ctx); err != nil {
		return wire.Appended{}, err
	}
	next := f.last
	next.Epoch, next.Offset, next.Before = piece.Claim.Epoch, f.end, f.lastAt
	if piece.Claim.Epoch != f.last.Epoch {
		next.Offset, next.Before = f.last.Whole, f.last.WholeAt
	}
	unchanged := wire.Appended{Next: next.Offset}
	end := piece.Offset + int64(len(piece.Data))
	if piece.Offset > next.Offset || end < next.Offset {
		return unchanged, nil
	}
	if piece.Whole {
		next.Whole, next.WholeAt = end, 0
	}
	if piece.Whole && piece.Checkpoint != (wire.Checkpoint{}) {
		next.Checkpoint = piece.Checkpoint
	}
	if end == next.Offset && next.Whole == f.last.Whole && next.Checkpoint == f.last.Checkpoint {
		return unchanged, nil
	}
	if err := f.publish(ctx, next, piece.Data[next.Offset-piece.Offset:]); err != nil {
		f.loaded = false // The write may have gone through all the same.
		return wire.Appended{}, faultOf(err)
	}
	return wire.Appended{Next: end}, nil
}

func (f *File) publish(ctx context.Context, h header, data []byte) error {
	encoded, err := json.Marshal(h)
	if err != nil {
		return err
	}
	message := &nats.Msg{Subject: f.subject, Data: data, Header: nats.Header{headerName: {string(encoded)}}}
	ack, err := f.store.js.PublishMsg(ctx, message, jetstream.WithExpectLastSequencePerSubject(f.lastAt))
	if err != nil {
		return err
	}
	if h.WholeAt == 0 && h.Whole > 0 {
		h.WholeAt = ack.Sequence
	}
	if h.Before != f.lastAt || len(f.index) > keptPieces && time.Since(f.readAt) > indexFor {
		f.index, f.before = nil, h.Before
	}
	f.last, f.lastAt, f.end = h, ack.Sequence, h.Offset+int64(len(data))
	f.index = append(f.index, indexed{ack.Sequence, h.Offset})
	return nil
}

// Read returns a stretch of what was shipped whole.
func (f *File) Read(ctx context.Context, offset int64) (wire.Stretch, error) {
	stretch, pieces, err := f.find(ctx, offset)
	for _, piece := range pieces {
		from := offset + int64(len(stretch.Data))
		if from >= stretch.End || len(stretch.Data) >= wire.MaxPiece {
			break
		}
		message, err := f.store.files.GetMsg(ctx, piece.number)
		if err != nil {
			return stretch, faultOf(err)
		}
		stretch.Data = append(stretch.Data, message.Data[min(from-piece.offset, int64(len(message.Data))):]...)
	}
	return stretch, err
}

// find returns the pieces from the one that holds an offset on. It returns none if that is still too far back.
func (f *File) find(ctx context.Context, offset int64) (wire.Stretch, []indexed, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.load(ctx)
	stretch := wire.Stretch{End: f.last.Whole, Checkpoint: f.last.Checkpoint}
	if err != nil || offset >= stretch.End {
		return stretch, nil, err
	}
	if len(f.index) == 0 || offset < f.index[len(f.index)-1].offset {
		f.readAt = time.Now()
	}
	if err := f.indexBackTo(ctx, offset); err != nil || len(f.index) == 0 || f.index[0].offset > offset {
		return stretch, nil, err
	}
	first := sort.Search(len(f.index), func(i int) bool { return f.index[i].offset > offset }) - 1
	return stretch, slices.Clone(f.index[first:min(first+maxSteps, len(f.index))]), nil
}

func (f *File) indexBackTo(ctx context.Context, offset int64) error {
	if len(f.index) > 0 && f.index[0].offset <= offset {
		return nil
	}
	var earlier []indexed
	before := f.before
	for before != 0 && len(earlier) < maxSteps && (len(earlier) == 0 || earlier[len(earlier)-1].offset > offset) {
		message, err := f.store.files.GetMsg(ctx, before)
		if err != nil {
			return faultOf(err)
		}
		h, err := headerOf(message)
		if err != nil {
			return err
		}
		earlier, before = append(earlier, indexed{before, h.Offset}), h.Before
	}
	slices.Reverse(earlier)
	f.index, f.before = append(earlier, f.index...), before
	return nil
}
