// Package llm makes one streaming call of a model, on any of the four APIs. It is the only package
// that imports the providers' SDKs, and nothing of them shows through it.
//
// The SDKs write and send the requests, and split the streams into events. The events are read here,
// because the SDKs' own readers drop the fields that other servers add, which must go back to them.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// Client calls one model. It is for one call at a time.
type Client struct {
	model     config.Model
	api       api
	transport *transport
	dialect   dialect
	// level is the thinking level that is sent, or empty for the model's own.
	level string
	// mostOutput is the limit on a reply that the provider has named in a refusal, or 0.
	mostOutput int64
	// replayer holds the last request, from which the next usually goes on.
	replayer *replayer
	// patient is set once a call was cut for a silence in which the model may have been writing a long call.
	patient bool
}

// api is one of the four protocols.
type api interface {
	// send posts a request, and returns the response whose body is the stream.
	send(ctx context.Context, client *http.Client, request outgoing) (*http.Response, error)
	// newReader returns what reads one stream's events into reply.
	newReader(reply *draft) func(event []byte) error
}

func apiOf(model config.Model) (api, error) {
	switch model.API {
	case config.OpenAIChat:
		return chatAPI{}, nil
	case config.OpenAIResponses:
		return responsesAPI{}, nil
	case config.Anthropic:
		return anthropicAPI{}, nil
	case config.Gemini:
		return geminiAPI{}, nil
	}
	return nil, fmt.Errorf("provider %s has the unknown api %q; correct it in config.yaml", model.Provider, model.API)
}

// Request is one call of the model.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// Tokens estimates the request's size, so that the reply's limit fits the window.
	Tokens int64
	// CacheKey names the conversation, and turns prompt caching on.
	CacheKey string
	// ClaimID, if set, gives each call of the reply the id that it has in the run. The provider still gets its own back.
	ClaimID func(providers string) string
}

// Message is a step of the conversation. It has exactly one of Reply, Result and the user's Text.
type Message struct {
	Text   string
	Images []Image
	Reply  *artifacts.Assistant
	// WithoutThinking keeps all that the provider signed or encrypted in Reply from going back.
	WithoutThinking bool
	Result          *Result
}

// Result answers a tool call.
type Result struct {
	Call   string
	Text   string
	Failed bool
}

// Image is a picture for the model.
type Image struct {
	MediaType string
	Data      []byte
}

// Tool is a tool on offer.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage
}

// Observer follows a call. An error from it ends the call, and is returned as it is.
type Observer interface {
	// Sent is called each time that the request is on the wire: before Delta, and never after Stream
	// has returned. It may run on another goroutine.
	Sent() error
	Delta(artifacts.Delta) error
	// Progress tells of a piece of the reply that has no text.
	Progress()
	// KeepAlive tells that bytes came, whatever they hold.
	KeepAlive()
	// Thinking tells that the model thinks where nothing need be streamed, until done is called.
	Thinking() (done func())
	// Warn tells of something that the call does without.
	Warn(text string) error
}

// Check says why the model cannot be called with this environment. It does no I/O.
func Check(model config.Model, env config.Env) error {
	_, err := New(model, "", env)
	return err
}

// New returns a client that thinks at the nearest level that the model takes, or at its own if level is empty.
func New(model config.Model, level string, env config.Env) (*Client, error) {
	api, err := apiOf(model)
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(model, env)
	if err != nil {
		return nil, err
	}
	c := &Client{model: model, api: api, transport: transport, dialect: dialectOf(model, transport.base.Hostname())}
	if model.Thinks {
		c.level = c.dialect.nearestLevel(model.NearestLevel(level))
	}
	return c, nil
}

// Model is the model that the client calls.
func (c *Client) Model() config.Model { return c.model }

// Level is the thinking level that the client asks for, or empty.
func (c *Client) Level() string { return c.level }

// Close drops the client's idle connections.
func (c *Client) Close() { c.transport.next.CloseIdleConnections() }

// Stream calls the model. It sends the request again only if the provider refused a part that the call
// can do without, which costs nothing. It fails with ctx's error, the observer's or a *RefusalError, and the
// reply then holds what came before.
func (c *Client) Stream(ctx context.Context, request Request, observer Observer) (Reply, error) {
	for {
		reply, err := c.call(ctx, request, observer)
		refusal, refused := errors.AsType[*RefusalError](err)
		if !refused || reply.Paid {
			return reply, err
		}
		change := c.adapt(refusal, request)
		if change == "" {
			return reply, err
		}
		if err := observer.Warn(fmt.Sprintf("%s, after this refusal: %s", change, refusal.Message)); err != nil {
			return reply, err
		}
	}
}
