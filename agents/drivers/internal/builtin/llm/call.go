package llm

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/agent-muster/muster/agents"
)

// lingering is how long a stream may stay open after its last event. Reading it to its end keeps the connection.
const lingering = time.Second

// call sends the request once.
func (c *Client) call(ctx context.Context, request Request, observer Observer) (Reply, error) {
	out := c.prepare(request)
	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	wire := &exchange{observer: observer, cancel: cancel}
	reply := &draft{observer: observer}
	defer reply.endThinking()
	if out.thinks() && out.has(thinksInSilence) {
		reply.beginThinking()
	}
	if c.patient {
		done := observer.Thinking()
		defer done()
	}

	response, broken := c.api.send(wire.attach(callCtx), &http.Client{Transport: c.transport}, out)
	if broken == nil {
		defer response.Body.Close()
		broken = readEvents(response, reply, c.api.newReader(reply), cancel)
	}
	sentErr := wire.finish()

	result := c.finish(reply, wire, out, request.ClaimID)
	if sentErr != nil {
		return result, sentErr
	}
	if reply.observerErr != nil {
		return result, reply.observerErr
	}
	err := c.refusal(reply, wire, broken)
	if err != nil && ctx.Err() != nil {
		// A provider that has the request works on it, and bills it, before it has sent a byte.
		result.Paid = result.Paid || wire.sent && wire.refused == nil
		// The runtime gives a provider's error as the cause only when it cuts a silence.
		_, wasSilent := errors.AsType[*agents.ProviderError](context.Cause(ctx))
		c.patient = c.patient || wasSilent && out.has(buffersCalls)
		return result, ctx.Err()
	}
	return result, err
}

// readEvents passes each event of a stream to read, until the stream or the reply ends.
func readEvents(response *http.Response, reply *draft, read func(event []byte) error, cancel func()) error {
	var hangUp *time.Timer
	events := ssestream.NewDecoder(response)
	for events.Next() {
		event := bytes.TrimSpace(events.Event().Data)
		switch {
		case string(event) == "[DONE]":
			reply.closed = true
		case bytes.HasPrefix(event, []byte("{")):
			if err := read(event); err != nil {
				return err
			}
		}
		if reply.observerErr != nil || reply.fault != nil {
			return nil
		}
		if reply.size > maxText {
			return errLongText
		}
		if reply.closed && hangUp == nil {
			hangUp = time.AfterFunc(lingering, cancel)
			defer hangUp.Stop()
		}
	}
	if reply.closed && !errors.Is(events.Err(), errOverrun) {
		return nil
	}
	return events.Err()
}
