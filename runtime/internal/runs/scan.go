package runs

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
)

// scanner is a Source that can pass over events without decoding them.
type scanner interface {
	scan(ctx context.Context, id string, clue []byte, yield func(artifacts.Event, int64) bool) error
}

// Scan yields a run's events in order, each with an offset at which EventsAfter gives a page that holds
// it. It may pass over the events whose JSON, in lower case, lacks clue.
func (s *Set) Scan(ctx context.Context, run artifacts.Run, clue []byte, yield func(artifacts.Event, int64) bool) (err error) {
	source := s.sourceOf(run)
	if fast, ok := source.(scanner); ok {
		return fast.scan(ctx, run.ID, clue, yield)
	}
	for page := (artifacts.Page{More: true}); page.More && err == nil && ctx.Err() == nil; {
		page, err = source.EventsAfter(run.ID, page.End)
		for _, event := range page.Events {
			if !yield(event, page.Start) {
				return nil
			}
		}
	}
	return err
}

// scanLog decodes only the lines that hold clue, since decoding costs many times more than looking.
func scanLog(ctx context.Context, path string, clue []byte, yield func(artifacts.Event, int64) bool) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A stray FIFO must not hold the search up.
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 32<<10), artifacts.MaxEvent+1)
	var start, next int64
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		size, line, err := bufio.ScanLines(data, atEOF)
		start, next = next, next+int64(size)
		return size, line, err
	})
	lower := lowerFor(clue)
	for ctx.Err() == nil && lines.Scan() {
		if !bytes.Contains(lower(lines.Bytes()), clue) {
			continue
		}
		var event artifacts.Event
		if json.Unmarshal(lines.Bytes(), &event) == nil && event.Seq > 0 && !yield(event, start) {
			break
		}
	}
	return lines.Err()
}

// lowerFor returns a ToLower that is good enough to find clue. For an ASCII clue it reuses one buffer.
func lowerFor(clue []byte) func([]byte) []byte {
	if utf8.RuneCount(clue) < len(clue) {
		return bytes.ToLower
	}
	var buffer []byte
	return func(line []byte) []byte {
		buffer = append(buffer[:0], line...)
		for i, b := range line {
			if b >= 'A' && b <= 'Z' {
				buffer[i] = b + 'a' - 'A'
			}
		}
		return buffer
	}
}
