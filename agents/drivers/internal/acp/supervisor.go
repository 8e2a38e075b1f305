package acp

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/contact"
)

const (
	serverName = "muster"
	// progressInterval keeps a CLI from giving up a question. The least patient waits a minute.
	progressInterval = 15 * time.Second
	maxRequest       = 4 << 20
)

// supervisor is the MCP server that has contact_supervisor, on loopback and behind a token of one process.
type supervisor struct {
	p       *protocol
	entry   mcpServer
	server  http.Server
	serving sync.WaitGroup

	// These belong to the goroutine of the turn. fetched is set once the agent has listed the tools.
	fetched bool
	onFetch func()
}

// question is a call that waits for the supervisor.
type question struct{ replies chan *mcp.CallToolResult }

// hungUpKey finds the channel that tells of the end of an HTTP request. The library keeps that from a tool's context.
type hungUpKey struct{}

func serveSupervisor(p *protocol) (*supervisor, error) {
	listen := func() (net.Listener, error) { return (&net.ListenConfig{}).Listen(p.life, "tcp", "127.0.0.1:0") }
	if p.Spec.Sandbox != nil {
		listen = p.Spec.Sandbox.Listen
	}
	listener, err := listen()
	if err != nil {
		return nil, fmt.Errorf("serve %s: %w", agents.ToolContactSupervisor, err)
	}
	bearer := "Bearer " + rand.Text()
	s := &supervisor{p: p, entry: mcpServer{
		Type: "http", Name: serverName, URL: "http://" + listener.Addr().String() + "/mcp", Headers: []header{{"Authorization", bearer}},
	}}
	tools := mcp.NewServer(&mcp.Implementation{Name: serverName, Version: "1"}, nil)
	tools.AddTool(&mcp.Tool{Name: agents.ToolContactSupervisor, Description: contact.Description, InputSchema: contact.Schema()}, s.call)
	tools.AddReceivingMiddleware(s.noteFetch)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true})
	s.server.ReadHeaderTimeout = time.Minute
	s.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(bearer)) != 1 {
			http.Error(w, "this server is for one run's agent", http.StatusForbidden)
			return
		}
		ctx := context.WithValue(r.Context(), hungUpKey{}, r.Context().Done())
		http.MaxBytesHandler(handler, maxRequest).ServeHTTP(w, r.WithContext(ctx))
	})
	s.serving.Go(func() { _ = s.server.Serve(listener) }) // It ends with close.
	return s, nil
}

func (s *supervisor) close() {
	_ = s.server.Close() // Its client has gone.
	s.serving.Wait()
}

func (s *supervisor) noteFetch(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == "tools/list" {
			// The pause lets the answer arrive.
			s.p.After(s.p.life, 100*time.Millisecond, func() {
				s.fetched = true
				if s.onFetch != nil {
					s.onFetch()
				}
			})
		}
		return next(ctx, method, request)
	}
}

// call serves the tool, on a goroutine of the server's.
func (s *supervisor) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	p, q := s.p, &question{replies: make(chan *mcp.CallToolResult, 1)}
	p.Post(p.life, func() { s.ask(q, request.Params.Arguments) })
	var overdue <-chan time.Time
	if p.profile.patience > 0 {
		overdue = time.After(p.profile.patience)
	}
	hungUp, _ := ctx.Value(hungUpKey{}).(<-chan struct{})
	ticks := time.Tick(progressInterval)
	for progress := 1.0; ; progress++ {
		select {
		case reply := <-q.replies:
			return reply, nil
		case <-ticks:
			if token := request.Params.GetProgressToken(); token != nil {
				// If the client has gone, hungUp tells.
				_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: progress})
			}
		case <-overdue:
			p.Post(p.life, func() { s.outlast(q) })
		case <-hungUp:
			p.Post(p.life, func() { s.outlast(q) })
			return nil, context.Canceled
		case <-p.life.Done():
			return nil, p.life.Err()
		}
	}
}

func (q *question) answer(text string, failed bool) {
	q.replies <- &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: failed}
}

func (s *supervisor) ask(q *question, args json.RawMessage) {
	p := s.p
	if !p.isOpen() {
		q.answer("The call was cut.", true)
		return
	}
	// The agent's own id for the call does not reach a server.
	call := child.ContactCall("contact_"+rand.Text()[:12], args)
	p.heard()
	p.reply.called(call)
	p.turn.questions[q] = false
	p.Requests.Contact(call.ID, call, func(text string, failed bool) {
		givenUp := p.turn.questions[q]
		delete(p.turn.questions, q)
		if !givenUp {
			q.answer(text, failed)
			return
		}
		p.tell("The reply to your question (" + call.Subject + "): " + text)
		p.goOn()
	})
}

// outlast cancels the prompt of a question that the agent will not wait for. The turn goes on with the reply.
func (s *supervisor) outlast(q *question) {
	if givenUp, waits := s.p.turn.questions[q]; waits && !givenUp {
		s.p.turn.questions[q] = true
		s.p.cancel()
		q.answer("No reply has come yet. It will be sent to you as a message.", false)
	}
}
