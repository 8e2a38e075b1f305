package tools

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents/drivers/internal/piped"
)

// maxMessage bounds one message of an MCP server.
const maxMessage = 16 << 20

func overPipes(process *piped.Process) mcp.Transport {
	return &mcp.IOTransport{Reader: io.NopCloser(process.Stdout), Writer: stdinWriter{process}, MaxLineLength: maxMessage}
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

func overHTTP(url string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: url, DisableStandaloneSSE: true, HTTPClient: &http.Client{Transport: boundedTransport{}}}
}

// boundedTransport limits each reply. The library limits only the events of a stream.
type boundedTransport struct{}

func (boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = &boundedBody{ReadCloser: response.Body}
	}
	return response, err
}

type boundedBody struct {
	io.ReadCloser
	size int
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if b.size += n; b.size > maxMessage {
		return 0, fmt.Errorf("it sent a reply of more than %d MiB", maxMessage>>20)
	}
	return n, err
}
