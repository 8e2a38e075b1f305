package llm

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/config"
)

// maxErrorBody bounds what is read of a refusal.
const maxErrorBody = 64 << 10

var (
	errRefused = errors.New("the provider refused the request")
	errStray   = errors.New("blocked a request that is not a call of the configured model")
)

// transport stands between the SDKs and the network. It builds the headers afresh and alone knows the
// key, so that no version of an SDK can add a credential from the process's environment, or leak ours.
type transport struct {
	api  config.API
	base *url.URL
	key  string
	next *http.Transport
}

func newTransport(model config.Model, env config.Env) (*transport, error) {
	key, err := model.Key(env)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(model.BaseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("provider %s needs a base_url that starts with http:// or https://; set it in config.yaml", model.Provider)
	}
	return &transport{api: model.API, base: base, key: key, next: &http.Transport{
		Proxy:               env.Proxy(),
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		WriteBufferSize:     16 << 10, // A short conversation then leaves in one write.
		// Without pings, a retry after a laptop's sleep would go down the same dead connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}}, nil
}

// RoundTrip turns every status but 2xx into an error, so that no redirect is followed with the key.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	wire := exchangeOf(request.Context())
	if wire == nil || !t.isModelCall(request.URL) {
		if request.Body != nil {
			_ = request.Body.Close() // It was never read.
		}
		return nil, errStray
	}
	request = request.Clone(request.Context())
	request.Header = t.headers(request.Header)
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	wire.markSent()
	wire.status, wire.header = response.StatusCode, response.Header
	wire.observer.KeepAlive()
	body := bufio.NewReader(response.Body)
	if response.StatusCode/100 == 2 && !isDocument(response.Header, body) {
		// The blank line ends a last event that the server has left open.
		stream := io.MultiReader(body, strings.NewReader("\n\n"))
		response.Body = &meter{Reader: stream, Closer: response.Body, alive: wire.observer.KeepAlive}
		return response, nil
	}
	defer response.Body.Close()
	words, _ := io.ReadAll(io.LimitReader(body, maxErrorBody)) // The status says enough without it.
	wire.refused = new(failure.Parse(words))
	wire.noReply = response.StatusCode < 400 && !holdsError(words)
	return nil, errRefused
}

// holdsError reports whether a document is an API's error. A whole reply may have that field too, as null.
func holdsError(document []byte) bool {
	type body struct{ Error json.RawMessage }
	list, _ := decode[[]body](document) // What is not JSON holds none.
	if len(list) > 0 {
		return isSet(list[0].Error)
	}
	single, _ := decode[body](document)
	return isSet(single.Error)
}

// isDocument spots a success that is no stream: a web page at a mistaken base URL, or an error sent as a 200.
func isDocument(header http.Header, body *bufio.Reader) bool {
	kind := header.Get("Content-Type")
	if !strings.HasPrefix(kind, "application/json") {
		return strings.HasPrefix(kind, "text/html")
	}
	// Some servers give a stream that type.
	start, _ := body.Peek(1) // An error shows again when the stream is read.
	return bytes.ContainsAny(start, "{[")
}

// isModelCall keeps out an SDK's side calls, such as the renewal of a saved login.
func (t *transport) isModelCall(to *url.URL) bool {
	if to.Scheme != t.base.Scheme || to.Host != t.base.Host {
		return false
	}
	for _, route := range []string{"/chat/completions", "/responses", "/messages", ":streamGenerateContent"} {
		if strings.HasSuffix(to.Path, route) {
			return true
		}
	}
	return false
}

func (t *transport) headers(fromSDK http.Header) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"muster"}}
	name, value := "Authorization", "Bearer "+t.key
	switch t.api {
	case config.Anthropic:
		name, value = "X-Api-Key", t.key
		header.Set("Anthropic-Version", fromSDK.Get("Anthropic-Version"))
	case config.Gemini:
		name, value = "X-Goog-Api-Key", t.key
	}
	if t.key != "" {
		header.Set(name, value)
	}
	return header
}
