package llm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"

	"github.com/agent-muster/muster/agents/drivers/internal/failure"
)

// The limits on one reply. A model that repeats itself, on a server with no limit of its own, never ends.
const (
	// maxText bounds its text, thinking and arguments together. It is about a million tokens.
	maxText   = 4 << 20
	maxLine   = 16 << 20
	maxStream = 256 << 20
)

var (
	errOverrun    = errors.New("its reply was cut")
	errLongText   = fmt.Errorf("%w, since it had more than 4 MiB of text", errOverrun)
	errLongLine   = fmt.Errorf("%w, since it had a line of more than 16 MiB", errOverrun)
	errLongStream = fmt.Errorf("%w, since it had a stream of more than 256 MiB", errOverrun)
)

// exchange is what the transport saw of one call, below the SDK.
type exchange struct {
	observer Observer
	cancel   context.CancelFunc

	once sync.Once
	// sent and sentErr are read only after finish.
	sent    bool
	sentErr error

	status int
	header http.Header
	// refused is the provider's answer if that was no stream.
	refused *failure.Report
	// noReply is set if that answer was not an error of the API either, such as a redirect or a web page.
	noReply bool
}

type exchangeKey struct{}

func (x *exchange) attach(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, x), &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) {
			if info.Err == nil {
				x.markSent()
			}
		},
	})
}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// markSent returns only once the observer has been told, whichever goroutine tells it.
func (x *exchange) markSent() {
	x.once.Do(func() {
		x.sent = true
		x.sentErr = x.observer.Sent()
		if x.sentErr != nil {
			x.cancel()
		}
	})
}

// finish makes sure that the observer is not told later, and returns what it said.
func (x *exchange) finish() error {
	x.once.Do(func() {})
	return x.sentErr
}

// meter holds a stream to the limits, and tells of every byte: the decoder above it skips keep-alives.
type meter struct {
	io.Reader
	io.Closer
	alive func()
	// size is that of the stream so far, and line that of its unfinished line.
	size, line int
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if n > 0 {
		m.alive()
	}
	m.size += n
	if m.size > maxStream {
		return 0, errLongStream
	}
	for piece := range bytes.Lines(p[:n]) {
		m.line += len(piece)
		if m.line > maxLine {
			return 0, errLongLine
		}
		if piece[len(piece)-1] == '\n' {
			m.line = 0
		}
	}
	return n, err
}
