package artifacts

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
)

const (
	// MaxEvent is the longest line of a log. An owner refuses a longer one, and a reader skips it.
	MaxEvent = 64 << 20
	// pageSize is how much of a log one Page covers, unless a single event is longer.
	pageSize = 256 << 10
)

// lines yields each whole line of file from offset on, with the offset of the next. It keeps back a
// last line with no end, which is being written or was torn. A line is valid until the next one.
func lines(file io.ReaderAt, offset int64, yield func(line []byte, next int64) bool) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(file, offset, math.MaxInt64-offset), 16<<10)
	var long []byte
	for {
		piece, err := reader.ReadSlice('\n')
		offset += int64(len(piece))
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			if len(long) <= MaxEvent {
				long = append(long, piece...)
			}
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case long != nil:
			piece, long = append(long, piece...), nil
		}
		if !yield(piece, offset) {
			return nil
		}
	}
}

// encodeEvent adds an event's line to the buffer. It refuses one that no reader would take.
func encodeEvent(buffer *bytes.Buffer, event Event) error {
	before, encoder := buffer.Len(), json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(event); err != nil {
		return fmt.Errorf("encode an event: %w", err)
	} else if buffer.Len()-before > MaxEvent {
		return fmt.Errorf("an event is longer than the limit of %d MiB", MaxEvent>>20)
	}
	return nil
}

// decodeEvent reads one line of a log. A damaged line is not an event, and costs only itself.
func decodeEvent(line []byte) (Event, bool) {
	var event Event
	if len(line) > MaxEvent || json.Unmarshal(line, &event) != nil {
		return Event{}, false
	}
	event.fillFromOldText()
	return event, event.Seq > 0
}

// Events reads a run's log from its start.
func (s *Store) Events(id string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		file, err := s.reader(id).openLog()
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer file.Close()
		err = lines(file, 0, func(line []byte, _ int64) bool {
			event, ok := decodeEvent(line)
			return !ok || yield(event, nil)
		})
		if err != nil {
			yield(Event{}, fmt.Errorf("read the log of run %s: %w", id, err))
		}
	}
}

// EventsAfter reads a page of a run's log that starts at offset.
func (s *Store) EventsAfter(id string, offset int64) (Page, error) {
	file, err := s.reader(id).openLog()
	if err != nil {
		return Page{}, err
	}
	defer file.Close()
	page := Page{Start: offset, End: offset}
	err = lines(file, offset, func(line []byte, next int64) bool {
		if page.More = page.End-page.Start >= pageSize; page.More {
			return false
		}
		if event, ok := decodeEvent(line); ok {
			page.Events = append(page.Events, event)
		}
		page.End = next
		return true
	})
	if err != nil {
		return Page{}, fmt.Errorf("read the log of run %s: %w", id, err)
	}
	return page, nil
}

// EventsBefore reads a page of a run's log that ends at offset, or at the log's end if offset is negative.
func (s *Store) EventsBefore(id string, offset int64) (Page, error) {
	file, err := s.reader(id).openLog()
	if err != nil {
		return Page{}, err
	}
	defer file.Close()
	if offset < 0 {
		if offset, err = file.Seek(0, io.SeekEnd); err != nil {
			return Page{}, fmt.Errorf("read the log of run %s: %w", id, err)
		}
	}
	chunk, start, err := linesBefore(file, offset)
	if err != nil {
		return Page{}, fmt.Errorf("read the log of run %s: %w", id, err)
	}
	page := Page{Start: start, End: start + int64(len(chunk)), More: start > 0}
	for line := range bytes.Lines(chunk) {
		if event, ok := decodeEvent(line); ok {
			page.Events = append(page.Events, event)
		}
	}
	return page, nil
}

// linesBefore reads about a page of the whole lines before end, and says where they start.
func linesBefore(file *os.File, end int64) (chunk []byte, start int64, err error) {
	for size := int64(pageSize); ; size *= 4 {
		start = max(0, end-size)
		chunk = make([]byte, end-start)
		count, err := file.ReadAt(chunk, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		chunk = chunk[:bytes.LastIndexByte(chunk[:count], '\n')+1]
		if start == 0 {
			return chunk, 0, nil
		}
		// The first line may have begun before the chunk.
		if first := bytes.IndexByte(chunk, '\n') + 1; first < len(chunk) || size >= MaxEvent {
			return chunk[first:], start + int64(first), nil
		}
	}
}
