package tools

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents/drivers/internal/piped"
)

const (
	// connectTimeout allows for a server that is downloaded on its first start.
	connectTimeout = 2 * time.Minute
	// pingTimeout is how long a server has to show that it is well, after a call that failed.
	pingTimeout = 5 * time.Second
	// exitGrace is how long a server has to end by itself, or to say why it did.
	exitGrace = 500 * time.Millisecond
	// maxRestarts bounds how often a program is started again with no answered call in between.
	maxRestarts = 5
	// handshakeVersion is the last version of MCP that opens with "initialize". It is tried first, since
	// older servers exit or hang at any other opening.
	handshakeVersion = "2025-11-25"
)

// connection is one session with an MCP server.
type connection struct {
	session *mcp.ClientSession
	// process is nil for a server at a URL.
	process *piped.Process
	// ended is closed once the session is over.
	ended chan struct{}
	// suspect is set while the latest call has failed or was cut.
	suspect bool
	tools   []*mcp.Tool
}

// connect tries each way in which a server may want to be greeted, so a passing fault gets a second try too.
func (s *Server) connect(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	useSSE := s.settings.Type == "sse"
	c, firstErr := s.open(ctx, handshakeVersion, useSSE)
	if firstErr == nil || ctx.Err() != nil {
		return c, firstErr
	}
	const newestVersion = ""
	c, err := s.open(ctx, newestVersion, useSSE)
	if err != nil && s.endpoint != nil && (useSSE || s.endpoint.turnedAway()) {
		c, err = s.open(ctx, handshakeVersion, !useSSE)
	}
	if err != nil {
		return nil, firstErr
	}
	return c, nil
}

func (s *Server) open(ctx context.Context, version string, useSSE bool) (*connection, error) {
	c := &connection{ended: make(chan struct{})}
	var transport mcp.Transport
	switch {
	case s.endpoint == nil:
		process, err := piped.Start(s.workspace.Host, s.program)
		if err != nil {
			return nil, err
		}
		c.process, transport = process, overPipes(process)
	case useSSE:
		transport = s.endpoint.sse()
	default:
		transport = s.endpoint.streamable()
	}
	if err := c.greet(ctx, transport, version); err != nil {
		c.close()
		return nil, fmt.Errorf("%w%s", err, c.lastWords())
	}
	return c, nil
}

func (c *connection) greet(ctx context.Context, transport mcp.Transport, version string) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "muster", Version: "1"}, nil)
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		return err
	}
	c.session = session
	go func() {
		defer close(c.ended)
		_ = session.Wait() // The call that it breaks has the reason.
	}()
	c.tools, err = listTools(ctx, session)
	return err
}

// isWell reports whether the next call can use this connection. A server that only failed a call keeps
// its session, which may hold a login or an open page.
func (c *connection) isWell(ctx context.Context) bool {
	select {
	case <-c.ended:
		return false
	default:
	}
	if c.hasExited() {
		return false
	}
	if !c.suspect {
		return true
	}
	// Under a short toolTimeoutMs, the ping must leave time for the call.
	patience := pingTimeout
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/4)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := c.session.Ping(ctx, nil)
	refusal, answered := errors.AsType[*jsonrpc.Error](err)
	return err == nil || answered && refusal.Code == jsonrpc.CodeMethodNotFound
}

func (c *connection) hasExited() bool {
	if c.process == nil {
		return false
	}
	select {
	case <-c.process.Done():
		return true
	default:
		return false
	}
}

// lastWords quotes the stderr of a program that has exited.
func (c *connection) lastWords() string {
	if c.hasExited() && c.process.Exited() {
		return c.process.Stderr.Quote()
	}
	return ""
}

func (c *connection) close() {
	if c.process != nil {
		c.process.CloseStdin()
		select {
		case <-c.process.Done():
		case <-time.After(exitGrace):
			c.process.Kill()
		}
		c.process.Exited() // It waits for the end of stderr, which Stop would cut.
		c.process.Stop()
	}
	if c.session != nil {
		_ = c.session.Close() // It is going away, so its errors change nothing.
		<-c.ended
	}
}

// call makes a call on a connection that is well. It is sent again only if the server turned it away
// unread: any other call that failed may have had its effect.
func (s *Server) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	reply, err := s.callOnce(ctx, params)
	if err != nil && ctx.Err() == nil && s.connection != nil && s.endpoint != nil && s.endpoint.turnedAway() {
		return s.callOnce(ctx, params)
	}
	return reply, err
}

func (s *Server) callOnce(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	if err := s.reconnect(ctx); err != nil {
		return nil, err
	}
	if s.endpoint != nil {
		s.endpoint.status.Store(0)
	}
	reply, err := s.connection.session.CallTool(ctx, params)
	s.connection.suspect = err != nil
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, s.connection.lastWords())
	}
	s.restarts = 0
	return reply, nil
}

// reconnect replaces a connection that is not well. The model keeps the tools that it was first offered.
func (s *Server) reconnect(ctx context.Context) (err error) {
	if s.connection != nil && s.connection.isWell(ctx) {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.Close()
	if s.endpoint == nil && s.restarts == maxRestarts {
		return fmt.Errorf("it was started again %d times and answered no call, so it stays down until the run is resumed", maxRestarts)
	}
	s.restarts++
	s.connection, err = s.connect(ctx)
	return err
}

// Close ends the server.
func (s *Server) Close() {
	if s.connection != nil {
		s.connection.close()
		s.connection = nil
	}
}
