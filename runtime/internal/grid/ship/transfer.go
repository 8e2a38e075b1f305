// Package ship sends logs, ledgers and code to the hub as bytes, by offset, and fetches them from there.
package ship

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
)

// patience is how long one piece is tried while the hub is down, so that a long transfer outlasts a blip.
const patience = time.Second

// ErrAhead says that the hub has more of a file than its sender.
var ErrAhead = errors.New("the hub has more of the log than this machine")

// Send ships the bytes from one offset to another as one shipment. last has what goes with every piece, and with the last.
func Send(ctx context.Context, conn *member.Conn, last wire.Piece, source io.ReaderAt, from, to int64) (wire.Appended, error) {
	for offset := min(from, to); ; {
		piece := last
		piece.Offset, piece.Data = offset, make([]byte, min(wire.MaxPiece, to-offset))
		if count, err := source.ReadAt(piece.Data, offset); count < len(piece.Data) {
			return wire.Appended{}, err
		}
		piece.Whole = offset+int64(len(piece.Data)) == to
		if !piece.Whole {
			piece.Row, piece.Checkpoint = nil, wire.Checkpoint{}
		}
		appended, err := member.Insist(ctx, conn, patience, wire.Append, piece)
		switch {
		case err != nil:
			return appended, err
		case appended.Next > to:
			return appended, ErrAhead
		case appended.Next == to && piece.Whole:
			return appended, nil
		}
		offset = appended.Next
	}
}

// Receive copies a file from an offset to where it ends now. It returns that end, with the checkpoint that goes with it.
func Receive(ctx context.Context, conn *member.Conn, reading wire.Reading, to io.Writer) (wire.Stretch, error) {
	return receive(ctx, conn, reading, func(stretch wire.Stretch) error {
		_, err := to.Write(stretch.Data)
		return err
	})
}

func receive(ctx context.Context, conn *member.Conn, reading wire.Reading, take func(wire.Stretch) error) (wire.Stretch, error) {
	for {
		stretch, err := member.Insist(ctx, conn, patience, wire.Read, reading)
		if err == nil && len(stretch.Data) > 0 {
			err = take(stretch)
		}
		reading.Offset += int64(len(stretch.Data))
		if err != nil || reading.Offset >= stretch.End {
			stretch.Data = nil
			return stretch, err
		}
	}
}

// Extend appends to the file at a path what the hub has beyond its end.
func Extend(ctx context.Context, conn *member.Conn, name wire.File, path string) error {
	return ExtendAfter(ctx, conn, name, path, func(wire.Stretch) error { return nil })
}

// ExtendAfter is Extend, and calls prepare with each stretch before the file's readers can see it.
func ExtendAfter(ctx context.Context, conn *member.Conn, name wire.File, path string, prepare func(wire.Stretch) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = receive(ctx, conn, wire.Reading{File: name, Offset: size}, func(stretch wire.Stretch) error {
			if err := prepare(stretch); err != nil {
				return err
			}
			_, err := file.Write(stretch.Data)
			return err
		})
	}
	return cmp.Or(err, file.Close())
}

// MarkChild notes a child that has come from the hub in the directory of its parent, as a store does for its own.
func MarkChild(parentDir, id string) error {
	folder := filepath.Join(parentDir, "children")
	return errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, id), nil, 0o600))
}

// CheckpointOf returns the latest checkpoint of a run.
func CheckpointOf(ctx context.Context, conn *member.Conn, id string) (wire.Checkpoint, error) {
	// Beyond every end, there is nothing but that to tell.
	stretch, err := member.Insist(ctx, conn, patience, wire.Read, wire.Reading{File: wire.File{Owner: id, Name: wire.Events}, Offset: 2 * wire.MaxFile})
	return stretch.Checkpoint, err
}

// PutBlob stores bytes under their own hash, and returns that.
func PutBlob(ctx context.Context, conn *member.Conn, owner string, source io.ReaderAt, size int64) (string, error) {
	if size > wire.MaxFile {
		return "", fmt.Errorf("%d MiB are over the grid's limit of %d GiB", size>>20, wire.MaxFile>>30)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(source, 0, size)); err != nil {
		return "", err
	}
	name := hex.EncodeToString(hash.Sum(nil))
	_, err := Send(ctx, conn, wire.Piece{File: wire.File{Owner: owner, Name: name}}, source, 0, size)
	return name, err
}

// GetBlob fetches a blob, and checks it against its name.
func GetBlob(ctx context.Context, conn *member.Conn, reading wire.Reading, to io.Writer) error {
	hash := sha256.New()
	stretch, err := Receive(ctx, conn, reading, io.MultiWriter(to, hash))
	switch {
	case err != nil:
		return err
	case stretch.End == 0:
		return wire.Errorf(wire.Unknown, "the hub has no blob %.12s", reading.File.Name)
	case hex.EncodeToString(hash.Sum(nil)) != reading.File.Name:
		return fmt.Errorf("the blob %.12s is damaged", reading.File.Name)
	}
	return nil
}

// maxSmallBlob bounds what is held in memory: a parcel, or a message with its pictures.
const maxSmallBlob = 1 << 30

// GetSmallBlob is GetBlob into memory.
func GetSmallBlob(ctx context.Context, conn *member.Conn, reading wire.Reading) ([]byte, error) {
	var buffer bounded
	err := GetBlob(ctx, conn, reading, &buffer)
	return buffer.Bytes(), err
}

type bounded struct{ bytes.Buffer }

func (b *bounded) Write(data []byte) (int, error) {
	if b.Len()+len(data) > maxSmallBlob {
		return 0, fmt.Errorf("it is over the limit of %d GiB", maxSmallBlob>>30)
	}
	return b.Buffer.Write(data)
}
