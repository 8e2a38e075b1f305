package pi

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
)

// outcome reads the last reply of a turn that has settled.
func (p *protocol) outcome() (string, error) {
	switch p.last.StopReason {
	// A tool of the user's can end a turn. With no reply at all, the answer is empty.
	case "stop", "toolUse", "":
		return p.last.text(), nil
	case "length":
		return "", child.LengthError()
	case "aborted":
		return "", p.Errorf("cut its own turn")
	case "error":
		return "", p.callError()
	}
	return "", child.EndingError(p.last.StopReason, "")
}

func (p *protocol) callError() error {
	message := p.last.ErrorMessage
	if failure.IsRefusal(p.last.RawStopReason) {
		return child.EndingError(p.last.RawStopReason, message)
	}
	report := failure.Report{Message: message, Header: http.Header{"Retry-After": {p.response.RetryAfter}}}
	// Not every provider reports its responses, but then the message begins with the status.
	leading, _ := strconv.Atoi(message[:min(3, len(message))])
	if status := cmp.Or(p.response.Status, leading); status >= http.StatusBadRequest {
		report.Status = status
	}
	return p.ProviderError(report, "")
}

// refusal explains why pi would not take a message.
func (p *protocol) refusal(reason string) error {
	if failed := p.ProviderError(failure.Report{Message: reason}, ""); failed.Failure == agents.Unauthorized {
		return failed
	}
	return p.Errorf("refused the message: %s", reason)
}

// Remedy restarts pi for a picture or for thinking, since the extension is told at its start what to leave out.
func (p *protocol) Remedy(cause failure.Cause) child.Remedy {
	switch cause {
	case failure.TooLarge:
		return child.Compaction(p.compact)
	case failure.Picture:
		return child.Remedy{Does: "its pictures are left out", Start: p.Restart}
	case failure.StaleThinking:
		return child.Remedy{Does: "its earlier thinking is left out", Start: p.Restart}
	}
	return child.Remedy{}
}

func (p *protocol) compact() {
	p.call(command{Type: "compact"}, func(response event) {
		if response.Success {
			p.Finish("", nil)
			return
		}
		report := failure.Report{Message: "pi could not compact a conversation that is too large: " + response.Error}
		p.Finish("", p.ProviderError(report, agents.Rejected))
	})
}

// refusedBlocks lists the types of pi's content that the provider has refused.
func (p *protocol) refusedBlocks() []string {
	types := []string{}
	if p.WasRefused(failure.Picture) {
		types = append(types, "image")
	}
	if p.WasRefused(failure.StaleThinking) {
		types = append(types, "thinking")
	}
	return types
}
