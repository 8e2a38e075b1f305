// Package scripted is a model whose replies come from a function. It serves OpenAI chat, OpenAI
// responses, Anthropic and Gemini on loopback, well enough for the built-in driver and the agent CLIs.
package scripted

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-muster/muster/config"
)

// maxBody bounds a request, as a provider does.
const maxBody = 64 << 20

// Server is a running scripted model.
type Server struct {
	script func(Request) Reply
	strict *Strict // nil unless the server is strict
	url    string
	http   *http.Server
	served chan struct{}

	mu       sync.Mutex
	requests []Request
	arrival  chan struct{} // closed and replaced at each request
}

// Start serves script on a free loopback port. script is called once for each request, possibly for
// several at a time, and may block. It is not called for a request that a provider would refuse.
func Start(script func(Request) Reply) (*Server, error) { return start(nil, script) }

func start(strict *Strict, script func(Request) Reply) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	s := &Server{
		script:  script,
		strict:  strict,
		url:     "http://" + listener.Addr().String(),
		served:  make(chan struct{}),
		arrival: make(chan struct{}),
	}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() {
		defer close(s.served)
		_ = s.http.Serve(listener) // It returns an error even when Close ends it.
	}()
	return s, nil
}

// URL is the server's address, with no path.
func (s *Server) URL() string { return s.url }

// BaseURL is the base_url of a provider that speaks api to this server.
func (s *Server) BaseURL(api config.API) string {
	if api == config.OpenAIChat || api == config.OpenAIResponses {
		return s.url + "/v1"
	}
	return s.url
}

// Requests returns the requests so far, oldest first, with those that were refused.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await returns the first request, past or to come, that matches.
func (s *Server) Await(ctx context.Context, match func(Request) bool) (Request, error) {
	for seen := 0; ; {
		s.mu.Lock()
		fresh, arrival := s.requests[seen:], s.arrival
		s.mu.Unlock()
		if i := slices.IndexFunc(fresh, match); i >= 0 {
			return fresh[i], nil
		}
		seen += len(fresh)
		select {
		case <-arrival:
		case <-ctx.Done():
			return Request{}, fmt.Errorf("none of the model's %d requests matched: %w", seen, ctx.Err())
		}
	}
}

// Close stops the server and drops its connections.
func (s *Server) Close() {
	_ = s.http.Close() // Nothing can be done about a listener that will not close.
	<-s.served
}

// dialect reads and writes one API.
type dialect struct {
	api    config.API
	parse  func(*Request, *http.Request) error
	rules  func(*inspection)
	stream func(*stream)
}

func dialectOf(path string) (dialect, bool) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return dialect{config.OpenAIChat, parseChat, checkChat, streamChat}, true
	case strings.HasSuffix(path, "/responses"):
		return dialect{config.OpenAIResponses, parseResponses, checkResponses, streamResponses}, true
	case strings.HasSuffix(path, "/messages"):
		return dialect{config.Anthropic, parseAnthropic, checkAnthropic, streamAnthropic}, true
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return dialect{config.Gemini, parseGemini, checkGemini, streamGemini}, true
	}
	return dialect{}, false
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	dialect, ok := dialectOf(r.URL.Path)
	if !ok || r.Method != http.MethodPost {
		refuse(w, dialect.api, Reply{Status: http.StatusNotFound, Text: "no such route"})
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		refuse(w, dialect.api, Reply{Status: http.StatusRequestEntityTooLarge, Text: err.Error()})
		return
	}
	hungUp := make(chan struct{})
	request := Request{API: dialect.api, Header: r.Header.Clone(), Body: body, Arrived: time.Now(), hungUp: hungUp}
	unreadable := dialect.parse(&request, r)
	in := &inspection{request: request}
	if unreadable != nil {
		in.fail("%v", unreadable)
	} else if s.strict != nil {
		in.applyRules(*s.strict, dialect.rules)
	}
	in.pairCalls("tool call %q has no result", "tool result %q answers no open tool call")
	if in.fault != nil {
		request.Refused = in.fault.message
		s.record(request)
		in.fault.write(w, dialect.api)
		return
	}

	stopWatching := context.AfterFunc(r.Context(), func() { close(hungUp) })
	defer stopWatching()
	s.record(request)
	reply := s.script(request)
	if reply.Status != 0 && reply.Status != http.StatusOK {
		stopWatching()
		refuse(w, dialect.api, reply)
		return
	}
	dialect.stream(openStream(w, in, reply, stopWatching))
}

func (s *Server) record(request Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	close(s.arrival)
	s.arrival = make(chan struct{})
}
