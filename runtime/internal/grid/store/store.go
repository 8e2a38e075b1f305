// Package store is what a hub keeps in JetStream: files, commands and records. Each write names what it
// follows, so those of a hub that was deposed fail.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

const (
	filePrefix    = "muster.file."
	commandPrefix = "muster.command."
	// DefaultMaxBytes is what the files may take, unless serve is told otherwise.
	DefaultMaxBytes = 32 << 30
)

// Store is a hub's streams and buckets. It is safe for concurrent use.
type Store struct {
	// Runs has a record for each run, and Grid has the members, the invitations and the lead.
	Runs, Grid Bucket

	js              jetstream.JetStream
	files, commands jetstream.Stream

	mu   sync.Mutex
	open map[wire.File]*File
}

// Open makes the streams and buckets that are missing.
func Open(ctx context.Context, conn *nats.Conn, replicas int, maxBytes int64) (*Store, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	s := &Store{js: js, open: map[wire.File]*File{}}
	// Nothing has an age limit. A stream that is full refuses writes, and never drops old ones.
	s.files, err = js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: "MUSTER_FILES", Subjects: []string{filePrefix + ">"}, Replicas: replicas, MaxBytes: maxBytes, Discard: jetstream.DiscardNew,
	})
	if err == nil {
		s.commands, err = js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
			Name: "MUSTER_COMMANDS", Subjects: []string{commandPrefix + ">"}, Replicas: replicas, Discard: jetstream.DiscardNew,
		})
	}
	if err == nil {
		s.Runs, err = openBucket(ctx, js, "muster_runs", replicas)
	}
	if err == nil {
		s.Grid, err = openBucket(ctx, js, "muster_grid", replicas)
	}
	if err != nil {
		return nil, fmt.Errorf("open the hub's store: %w", err)
	}
	return s, nil
}

// Fullness is the share of the room for files that is taken.
func (s *Store) Fullness(ctx context.Context) (float64, error) {
	info, err := s.info(ctx)
	if err != nil {
		return 0, err
	}
	// What is left beside the last piece that did not fit is no room.
	return min(1, float64(info.State.Bytes+2*wire.MaxPiece)/float64(info.Config.MaxBytes)), nil
}

// info asks through a handle of its own, since a handle keeps the answer without a lock.
func (s *Store) info(ctx context.Context, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	stream, err := s.js.Stream(ctx, "MUSTER_FILES")
	if err != nil {
		return nil, faultOf(err)
	} else if len(options) == 0 {
		return stream.CachedInfo(), nil
	}
	info, err := stream.Info(ctx, options...)
	return info, faultOf(err)
}

// Names lists the files of an owner.
func (s *Store) Names(ctx context.Context, owner string) (names []string, err error) {
	prefix := filePrefix + owner + "."
	info, err := s.info(ctx, jetstream.WithSubjectFilter(prefix+"*"))
	if err != nil {
		return nil, err
	}
	for _, subject := range slices.Sorted(maps.Keys(info.State.Subjects)) {
		names = append(names, strings.TrimPrefix(subject, prefix))
	}
	return names, nil
}

// Delete removes a file, or with the name "*" all of its owner's.
func (s *Store) Delete(ctx context.Context, file wire.File) error {
	err := s.files.Purge(ctx, jetstream.WithPurgeSubject(subjectOf(file)))
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, file)
	if file.Name == "*" {
		maps.DeleteFunc(s.open, func(other wire.File, _ *File) bool { return other.Owner == file.Owner })
	}
	return faultOf(err)
}

// Forget drops what is remembered of the files that were not used since a time.
func (s *Store) Forget(since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.open, func(_ wire.File, file *File) bool { return file.opened.Before(since) })
}

// ErrOvertaken says that somebody else has written first.
var ErrOvertaken = &wire.Error{Code: wire.Down, Message: "the hub's store was written to meanwhile; try again"}

// faultOf words an error of JetStream's for the member that has asked.
func faultOf(err error) error {
	const storeFailed, insufficientResources = 10077, 10023
	api, isAPI := errors.AsType[*jetstream.APIError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jetstream.ErrKeyExists), isAPI && strings.HasPrefix(api.Description, "wrong last sequence"):
		return ErrOvertaken
	case isAPI && (api.ErrorCode == insufficientResources || api.ErrorCode == storeFailed && strings.Contains(api.Description, "maximum bytes")):
		return wire.Errorf(wire.Full, "the hub's store is full; nothing is lost, and it goes on once the hub serves with a higher --max-store")
	}
	return wire.Errorf(wire.Down, "the hub cannot use its store (%v); look at its disk and its log", err)
}
