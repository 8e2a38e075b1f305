package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// Format is that of every record.
const Format = 1

// Bucket holds records by key.
type Bucket struct {
	kv jetstream.KeyValue
	// stream is the one behind the bucket. A purge there leaves no marker behind.
	stream jetstream.Stream
}

func openBucket(ctx context.Context, js jetstream.JetStream, name string, replicas int) (b Bucket, err error) {
	if b.kv, err = js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, Replicas: replicas}); err != nil {
		return b, err
	}
	b.stream, err = js.Stream(ctx, "KV_"+name)
	return b, err
}

// stored is a record as the bucket has it.
type stored[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

// ErrNoRecord is returned for a key that has none.
var ErrNoRecord = errors.New("no such record")

// ErrUnreadable is wrapped by the error for a record that no second try could read.
var ErrUnreadable = errors.New("the hub's store cannot be read")

func decode[T any](entry jetstream.KeyValueEntry) (value T, err error) {
	var record stored[T]
	err = json.Unmarshal(entry.Value(), &record)
	if record.Format > Format {
		return value, fmt.Errorf("%w: a newer muster wrote it (format %d; this one reads up to %d); upgrade muster to serve it", ErrUnreadable, record.Format, Format)
	} else if err != nil {
		return value, fmt.Errorf("%w: its record %s is damaged: %w", ErrUnreadable, entry.Key(), err)
	}
	return record.Value, nil
}

// Get reads a record, with its revision.
func Get[T any](ctx context.Context, b Bucket, key string) (value T, revision uint64, err error) {
	entry, err := b.kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return value, 0, ErrNoRecord
	} else if err != nil {
		return value, 0, faultOf(err)
	}
	value, err = decode[T](entry)
	return value, entry.Revision(), err
}

// Put replaces the record with a revision, or with 0 makes one. Otherwise the error is ErrOvertaken.
func Put[T any](ctx context.Context, b Bucket, key string, value T, revision uint64) (uint64, error) {
	data, err := json.Marshal(stored[T]{Format: Format, Value: value})
	if err != nil {
		return 0, wire.Errorf(wire.Refused, "store %s: %v", key, err)
	}
	if revision == 0 {
		revision, err = b.kv.Create(ctx, key, data)
	} else {
		revision, err = b.kv.Update(ctx, key, data, revision)
	}
	return revision, faultOf(err)
}

// Delete leaves no trace of a record.
func (b Bucket) Delete(ctx context.Context, key string) error {
	return faultOf(b.stream.Purge(ctx, jetstream.WithPurgeSubject("$KV."+b.kv.Bucket()+"."+key)))
}

// Each visits the records whose keys fit a pattern.
func Each[T any](ctx context.Context, b Bucket, pattern string, visit func(key string, value T, revision uint64)) error {
	watcher, err := b.kv.Watch(ctx, pattern, jetstream.IgnoreDeletes())
	if err != nil {
		return faultOf(err)
	}
	defer watcher.Stop() //nolint:errcheck // It has given all that was wanted.
	for {
		entry, open := <-watcher.Updates()
		if !open {
			return faultOf(fmt.Errorf("reading %s was cut short", b.kv.Bucket()))
		} else if entry == nil { // That marks the end of those that exist.
			return nil
		}
		value, err := decode[T](entry)
		if err != nil {
			return err
		}
		visit(entry.Key(), value, entry.Revision())
	}
}
