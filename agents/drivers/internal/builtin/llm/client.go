// Package llm makes one streaming call of a model, on any of the four APIs. It is the only package
// that imports the model library, and nothing of that library shows through it.
package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/google"
	"charm.land/fantasy/providers/openai"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

// placeholderKey is all that the SDKs are given. With no key they would look for the user's own.
const placeholderKey = "placeholder"

// Client calls one model.
type Client struct {
	model     config.Model
	thinking  string
	transport *transport
	language  fantasy.LanguageModel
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
}

// Message is a step of the conversation. It has exactly one of Reply, Result and the user's Text.
type Message struct {
	Text   string
	Images []Image
	Reply  *artifacts.Assistant
	Result *Result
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
	// Sent is called at most once, when the request is on the wire: before Delta, and never after
	// Stream has returned. It may run on another goroutine.
	Sent() error
	Delta(artifacts.Delta) error
	// Progress tells of a piece of the reply that has no text.
	Progress()
}

// Check says why the model cannot be called with this environment. It does no I/O.
func Check(model config.Model, env config.Env) error {
	_, err := newTransport(model, env)
	return err
}

// New returns a client that thinks at the given level, or at the model's own if that is empty.
func New(ctx context.Context, model config.Model, thinking string, env config.Env) (*Client, error) {
	transport, err := newTransport(model, env)
	if err != nil {
		return nil, err
	}
	if !model.Thinks {
		thinking = ""
	}
	c := &Client{model: model, thinking: thinking, transport: transport}
	provider, err := c.provider(&http.Client{Transport: transport})
	if err == nil {
		c.language, err = provider.LanguageModel(ctx, model.ID)
	}
	if err != nil {
		return nil, fmt.Errorf("set up %s: %w", model.Name(), err)
	}
	return c, nil
}

// Model is the model that the client calls.
func (c *Client) Model() config.Model { return c.model }

// Close drops the client's idle connections.
func (c *Client) Close() { c.transport.next.CloseIdleConnections() }

func (c *Client) provider(client *http.Client) (fantasy.Provider, error) {
	base := c.model.BaseURL
	switch c.model.API {
	case config.OpenAIChat:
		return openaicompat.New(openaicompat.WithBaseURL(base), openaicompat.WithAPIKey(placeholderKey),
			openaicompat.WithHTTPClient(client))
	case config.OpenAIResponses:
		return openai.New(openai.WithBaseURL(base), openai.WithAPIKey(placeholderKey), openai.WithHTTPClient(client),
			openai.WithUseResponsesAPI(), openai.WithResponsesAPIFunc(func(string) bool { return true }),
			openai.WithSDKOptions(responsesThinking(c.thinking)...))
	case config.Anthropic:
		// This SDK and the next add the version themselves, and people often write it too.
		return anthropic.New(anthropic.WithBaseURL(withoutVersion(base, "/v1")), anthropic.WithAPIKey(placeholderKey),
			anthropic.WithHTTPClient(client))
	case config.Gemini:
		log.SetOutput(io.Discard) // The SDK writes to the standard log, which muster itself does not use.
		return google.New(google.WithBaseURL(withoutVersion(base, "/v1beta")), google.WithGeminiAPIKey(placeholderKey),
			google.WithHTTPClient(client))
	}
	return nil, fmt.Errorf("unknown api %q", c.model.API)
}

func withoutVersion(base, version string) string {
	return strings.TrimSuffix(strings.TrimRight(base, "/"), version)
}

// Stream makes one call, and never retries. It fails with ctx's error, the observer's, or an
// *agents.ProviderError, which also matches ErrTooLarge if the request did not fit the window.
func (c *Client) Stream(ctx context.Context, request Request, observer Observer) (Reply, error) {
	call, err := c.call(request)
	if err != nil {
		return Reply{}, err
	}
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	wire := &exchange{onSent: observer.Sent, cancel: cancel}
	reading := reader{observer: observer}

	parts, failure := c.language.Stream(wire.attach(callCtx), call)
	if failure == nil {
		for part := range parts {
			if failure = part.Error; failure != nil {
				break
			}
			if reading.measure(part) > maxText {
				wire.overrun = errLongText
				break
			}
			if err = reading.take(part); err != nil {
				break
			}
		}
	}
	switch sentErr := wire.seal(); {
	case sentErr != nil:
		return Reply{}, sentErr
	case err != nil:
		return Reply{}, err
	case wire.overrun != nil:
		// It is no passing fault, and each retry would be paid for again.
		reason := fmt.Sprintf("its reply was cut, since it had %v; set the model's max_output, or resume with another model", wire.overrun)
		return Reply{}, &agents.ProviderError{Failure: agents.Rejected, Message: c.describe(reason)}
	case failure == nil && reading.finished && !brokeDown(wire.ending) && wire.fault == nil:
		return c.finish(&reading, wire), nil
	case ctx.Err() != nil:
		return Reply{}, ctx.Err()
	}
	return Reply{}, c.classify(failure, wire)
}
