package runner

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// tap is a pipe whose bytes are copied to a writer.
type tap struct {
	writer *os.File
	// drain waits for the rest of the bytes, and closes the pipe.
	drain func()
}

func openTap(to io.Writer) (tap, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return tap{}, err
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(to, reader) // The deadline below may end it.
	}()
	return tap{writer: writer, drain: sync.OnceFunc(func() {
		defer reader.Close()
		_ = writer.Close()                                   // The command has its own copy.
		_ = reader.SetReadDeadline(time.Now().Add(drainFor)) // A pipe always takes a deadline.
		<-drained
	})}, nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct {
	data  []byte
	limit int
}

func (b *firstBytes) Write(data []byte) (int, error) {
	b.data = append(b.data, data[:min(len(data), b.limit-len(b.data))]...)
	return len(data), nil
}

// headAndTail keeps the start and the end of what is written to it.
type headAndTail struct {
	head, tail []byte
	dropped    int
}

func (e *headAndTail) Write(data []byte) (int, error) {
	room := min(keptHead-len(e.head), len(data))
	e.head = append(e.head, data[:room]...)
	e.tail = append(e.tail, data[room:]...)
	if over := len(e.tail) - keptTail; over > 0 {
		e.tail = append(e.tail[:0], e.tail[over:]...)
		e.dropped += over
	}
	return len(data), nil
}

func (e *headAndTail) String() string {
	gap := ""
	if e.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", e.dropped)
	}
	return strings.TrimRight(strings.ToValidUTF8(string(e.head)+gap+string(e.tail), "\uFFFD"), "\n")
}
