package llm

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

// unwatched is an observer that does nothing.
type unwatched struct{ Observer }

func (unwatched) Delta(artifacts.Delta) error { return nil }
func (unwatched) Progress()                   {}
func (unwatched) Thinking() func()            { return func() {} }

// A count below zero would give a run its budget back, and text that is not counted would escape the limit on a reply.
func FuzzAStreamIsCountedInFull(f *testing.F) {
	for _, events := range [][]string{
		{
			`{"type":"message_start","message":{"usage":{"input_tokens":9,"cache_read_input_tokens":-4}}}`,
			`{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"bash","input":{}}}`,
			`{"type":"content_block_delta","delta":{"partial_json":"{}"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":-1}}`,
		},
		{
			`{"choices":[{"delta":{"content":"a","reasoning_details":[{"type":"reasoning.text","text":"b"}],"tool_calls":[{"id":"c","function":{"name":"ls","arguments":"{}"}}]}}]}`,
			`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"total_tokens":7,"cost":0.1,"is_byok":true,"cost_details":{"upstream_inference_cost":-1}}}`,
		},
		{
			`{"type":"response.output_text.delta","delta":"a"}`,
			`{"type":"response.output_item.done","item":{"type":"reasoning","id":"r","summary":[{"text":"b"}]}}`,
			`{"type":"response.completed","response":{"output":[{"id":"r"}],"usage":{"input_tokens":3}}}`,
		},
		{`{"candidates":[{"content":{"parts":[{"text":"a","thought":true},{"functionCall":{"name":"ls","args":{}}}]},"finishReason":"STOP"}],` +
			`"usageMetadata":{"promptTokenCount":2,"cachedContentTokenCount":3,"candidatesTokenCount":-1}}`},
		{`{"usage":{"prompt_tokens":9223372036854775807,"cached_tokens":1,"prompt_tokens_details":{"cache_write_tokens":9223372036854775807}}}`},
	} {
		f.Add("data: " + strings.Join(events, "\n\ndata: ") + "\n\n")
	}
	client := &Client{transport: &transport{}}
	f.Fuzz(func(t *testing.T, stream string) {
		for _, newReader := range []func(*draft) func([]byte) error{anthropicAPI{}.newReader, chatAPI{}.newReader, responsesAPI{}.newReader, geminiAPI{}.newReader} {
			d := &draft{observer: unwatched{}}
			_ = readEvents(&http.Response{Body: io.NopCloser(strings.NewReader(stream))}, d, newReader(d), func() {}) // A reply that broke is paid for too.
			reply := client.finish(d, &exchange{}, outgoing{}, nil)
			if u := reply.Usage; min(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Prompt()) < 0 || d.cost != nil && *d.cost < 0 {
				t.Errorf("the usage is %+v, or the cost is below zero", u)
			}
			size := 0
			for _, part := range reply.Parts {
				size += len(part.Text)
			}
			if size > d.size {
				t.Errorf("%d bytes of text count as %d", size, d.size)
			}
		}
	})
}
