package codex

import (
	"strings"

	"github.com/agent-muster/muster/artifacts"
)

// askAlways is the policy under which Codex shows us each command and patch before it acts.
const askAlways = "untrusted"

// Under askAlways, Codex still tries an approved command in its sandbox, and runs it again outside only if
// the sandbox stops it within 150 ms. No answer to the approval changes that. Only the model can, by
// asking for the one command to run outside, and Codex's own prompt does not tell it so under that policy.
const (
	escalationAdvice = "Every command is checked before it runs, and still runs in the sandbox once it is approved. " +
		`If a command needs to write files or use the network where the sandbox forbids it, call it with "sandbox_permissions": "require_escalated" and a justification.`
	escalationReminder = "A command that was approved seems to have been stopped by the sandbox, and may have partly run. " + escalationAdvice
)

// remindOfSandbox speaks up if a command that is ending was approved, and then failed on the sandbox.
func (p *protocol) remindOfSandbox(command item, thread string) {
	output := strings.ToLower(command.AggregatedOutput)
	// These are the words of Linux and of macOS.
	stopped := strings.Contains(output, "read-only file system") || strings.Contains(output, "operation not permitted")
	if command.ExitCode == 0 || !stopped || !p.Requests.Permitted(command.ID) || thread == p.thread && p.turn == "" || p.Cutting() {
		return
	}
	p.Transcript.Notice(artifacts.NoticeWarning, "codex's sandbox seems to have stopped an approved command, so the model is told how to ask to run it outside")
	p.tell(thread, escalationReminder)
}
