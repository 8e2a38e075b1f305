package builtin_test

import (
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// BenchmarkFirstReply times Check, Open and a turn of one reply, with the scripted model's own work.
func BenchmarkFirstReply(b *testing.B) {
	for _, api := range []config.API{config.OpenAIChat, config.OpenAIResponses, config.Anthropic, config.Gemini} {
		b.Run(string(api), func(b *testing.B) {
			r := newRun(b, api, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Done."} })
			task := r.Pending()[0]
			for b.Loop() {
				r.log, r.pending = nil, append(r.pending[:0], task)
				r.finish()
			}
		})
	}
}
