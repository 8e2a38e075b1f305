package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/agents/drivers/internal/failure"
	"github.com/agent-muster/muster/artifacts"
)

// noteFailure takes the message that Claude Code makes up in place of a reply.
func (p *protocol) noteFailure(event event) {
	p.failure = event.Error
	switch {
	case event.APIError == "media_removed" && len(event.Message.Content) > 0:
		p.Transcript.Notice(artifacts.NoticeWarning, strings.TrimPrefix(event.Message.Content[0].Text, "API Error: "))
	case slices.Contains([]string{"ECONNRESET", "StreamTruncated"}, event.APIErrorParams.ConnectionCode) && p.meter.call == nil:
		// What had come of the reply is lost along with the connection.
		p.Meter.Accepted(0)
	}
}

// outcome reads a result. Its subtype is "success" even when the provider failed.
func (p *protocol) outcome(result event) error {
	reason := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.TerminalReason)
	switch {
	case p.Curing() && p.compactError != "":
		return p.ProviderError(failure.Report{Message: p.compactError}, "")
	case p.Curing():
		return nil
	case p.failure == "max_output_tokens":
		return child.LengthError()
	case p.failure != "" || result.TerminalReason == "api_error":
		report := failure.Report{Status: result.APIErrorStatus, Code: result.APIErrorType, Message: reason}
		if p.failure == "rate_limit" {
			report.ResetsAt = child.ResetTime(p.resetsAt)
		}
		return p.ProviderError(report, failureOf(p.failure))
	case result.IsError || result.TerminalReason != "completed":
		return p.Errorf("ended its turn early (%s): %s", cmp.Or(result.TerminalReason, result.Subtype), reason)
	// Some gateways name no ending. A hook can end a turn at a tool, which leaves no answer.
	case !slices.Contains([]string{"end_turn", "stop_sequence", "tool_use", ""}, result.StopReason):
		return child.EndingError(result.StopReason, "")
	}
	return nil
}

func failureOf(name string) agents.Failure {
	switch name {
	case "authentication_failed":
		return agents.Unauthorized
	case "billing_error":
		return agents.OutOfCredit
	case "rate_limit":
		return agents.RateLimited
	case "model_not_found":
		return agents.ModelNotFound
	case "invalid_request":
		return agents.Rejected
	}
	return ""
}

// Remedy is for the wordings that Claude Code does not know. It cures the others itself.
func (p *protocol) Remedy(cause failure.Cause) child.Remedy {
	return p.CompactOrStartOver(cause, p.compact)
}

func (p *protocol) compact() {
	p.compactError = ""
	command := newUserMessage(content{Type: "text", Text: "/compact"})
	command.Composed = false
	p.queued[command.UUID] = nil
	p.Send(command)
}
