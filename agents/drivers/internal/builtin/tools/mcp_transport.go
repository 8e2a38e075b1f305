package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents/drivers/internal/piped"
)

// maxMessage bounds one message of an MCP server.
const maxMessage = 16 << 20

var errMessageTooBig = fmt.Errorf("it sent a reply of more than %d MiB", maxMessage>>20)

func overPipes(process *piped.Process) mcp.Transport {
	lines := bufio.NewScanner(process.Stdout)
	lines.Buffer(nil, maxMessage)
	const noLimit = -1 // lines has one
	return &mcp.IOTransport{Reader: io.NopCloser(&messageReader{lines: lines}), Writer: stdinWriter{process}, MaxLineLength: noLimit}
}

// messageReader passes on only the lines that are JSON-RPC. Many servers print a banner or their log
// on stdout too, and the library would hang up on that.
type messageReader struct {
	lines  *bufio.Scanner
	unread bytes.Buffer
}

func (r *messageReader) Read(buffer []byte) (int, error) {
	for r.unread.Len() == 0 && r.lines.Scan() {
		line := bytes.TrimSpace(r.lines.Bytes())
		if bytes.Contains(line, []byte(`"jsonrpc"`)) && json.Valid(line) {
			r.unread.Write(line)
			r.unread.WriteByte('\n')
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return 0, errMessageTooBig
	}
	return r.unread.Read(buffer)
}

// stdinWriter never waits, so that a call can be cut though its server has stopped reading.
type stdinWriter struct{ process *piped.Process }

func (w stdinWriter) Write(data []byte) (int, error) {
	w.process.Write(bytes.Clone(data))
	return len(data), nil
}

func (w stdinWriter) Close() error {
	w.process.CloseStdin()
	return nil
}

// endpoint is a server's URL. As a RoundTripper it adds the server's headers and limits each reply.
type endpoint struct {
	url       *url.URL
	headers   map[string]string
	transport http.RoundTripper
	// status answered the latest POST. The library's errors do not carry it.
	status atomic.Int32
}

func (e *endpoint) streamable() mcp.Transport {
	return &mcp.StreamableClientTransport{
		Endpoint: e.url.String(), HTTPClient: &http.Client{Transport: e}, MaxEventSize: maxMessage, DisableStandaloneSSE: true,
	}
}

func (e *endpoint) sse() mcp.Transport {
	return lastingTransport{&mcp.SSEClientTransport{Endpoint: e.url.String(), HTTPClient: &http.Client{Transport: e}, MaxEventSize: maxMessage}}
}

// turnedAway reports whether the server refused the latest request unread, as it does when it has
// forgotten the session or speaks another transport. The protocol asks for 404, but 400 is common.
func (e *endpoint) turnedAway() bool {
	status := e.status.Load()
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

func (e *endpoint) wantsCredentials() bool {
	status := e.status.Load()
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	// A redirect must not carry the headers to another host, or off TLS.
	if request.URL.Host == e.url.Host && (request.URL.Scheme == e.url.Scheme || request.URL.Scheme == "https") {
		request = request.Clone(request.Context())
		for name, value := range e.headers {
			if request.Header.Get(name) == "" {
				request.Header.Set(name, strings.TrimSpace(value))
			}
		}
	}
	response, err := e.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if request.Method == http.MethodPost {
		e.status.Store(int32(response.StatusCode))
	}
	// A GET is a stream for a whole session, and the library limits each of its events.
	if request.Method != http.MethodGet || response.StatusCode != http.StatusOK {
		response.Body = &boundedBody{ReadCloser: response.Body}
	}
	return response, nil
}

// lastingTransport lets the context of Connect bound only the connecting. The library's SSE transport
// would end its stream with it.
type lastingTransport struct{ mcp.Transport }

func (t lastingTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	stream, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel)
	defer stop()
	return t.Transport.Connect(stream)
}

type boundedBody struct {
	io.ReadCloser
	size int
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.size += n
	if b.size > maxMessage {
		return 0, errMessageTooBig
	}
	return n, err
}
