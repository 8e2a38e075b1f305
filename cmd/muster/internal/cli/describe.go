package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/runtime"
)

// standing is a run's state in a word or two, with attention first.
func standing(run artifacts.Run) string {
	switch {
	case run.Attached:
		return "attached"
	case run.Attention == artifacts.AttentionRequest && run.State == artifacts.Running:
		return "needs you"
	case run.Attention == artifacts.AttentionStalled:
		return "stalled"
	case !run.ResumeAt.IsZero():
		return string(run.State) + " until " + clockTime(run.ResumeAt, time.Now())
	default:
		return string(run.State)
	}
}

// title names a run by its id, and by its name if it has one.
func title(run artifacts.Run) string {
	if run.Name == "" {
		return run.ID
	}
	return fmt.Sprintf("%s (%s)", run.ID, run.Name)
}

// outcome is a sentence on where a run stands, and why.
func outcome(run artifacts.Run) string {
	text := title(run) + " is " + string(run.State)
	switch {
	case run.State == artifacts.Running && run.Attention == artifacts.AttentionRequest:
		return title(run) + " needs you"
	case run.Attention == artifacts.AttentionStalled:
		return title(run) + " is stalled: " + cmp.Or(run.Stall, run.Activity)
	case run.Attached:
		return text + ": a person has it open in " + run.Driver
	case run.State == artifacts.Failed:
		text = title(run) + " failed"
	}
	if run.Error != nil {
		text += ": " + run.Error.Message
	} else if waiting := remoteOf(run).Waiting; waiting != "" {
		text += ", and waits for " + waiting
	}
	return text
}

// remarks is what a reader of a run's answer should know beside it.
func remarks(run artifacts.Run, ref string) string {
	return joinWith("\n", failedTools(run), watchdogRemark(run), reviewHint(run, ref))
}

// failedTools tells of a run's failed tool calls. It is empty if there were none.
func failedTools(run artifacts.Run) string {
	if run.FailedTools == 0 {
		return ""
	}
	heading := count(run.FailedTools, "tool call") + " failed"
	if shown := len(run.ToolErrors); shown > 0 && shown < run.FailedTools {
		heading += fmt.Sprintf(", of which the last %d", shown)
	}
	lines := []string{heading + ":"}
	for _, failure := range run.ToolErrors {
		lines = append(lines, indent("✗ "+plain.Line(failure.Tool+" "+failure.Subject)+"\n"+indent(failure.Error)))
	}
	return strings.Join(lines, "\n")
}

// describeRequest gives a request in whole, since nobody should approve what they saw a part of.
func describeRequest(request artifacts.Request, asker artifacts.Run) string {
	lines := []string{fmt.Sprintf("◆ %s  %s for run %s: %s", request.ID, request.Kind, plain.Line(asker.Label()), asker.Title())}
	message, reply := request.Message, "TEXT"
	if request.Kind == artifacts.Approval {
		message, reply = plain.Reveal(message), strings.Join(request.Choices(), "|")
	}
	choices := request.Choices()
	if request.Kind != artifacts.Approval {
		message, choices = explained(message, choices)
	}
	lines = append(lines, indent(message))
	for i, choice := range choices {
		if request.Covers != "" && choice == artifacts.Always {
			choice += ": " + plain.Reveal(request.Covers) + ", for this run" + when(asker.Remote == nil, ", or with --save for the project")
		}
		lines = append(lines, fmt.Sprintf("  %d. %s", i+1, plain.Line(choice)))
	}
	if len(request.Choices()) > 0 {
		reply += ", or --option N"
	}
	return strings.Join(append(lines, fmt.Sprintf("  To answer: muster reply %s %s", request.ID, reply)), "\n")
}

// explained moves the lines "- OPTION: NOTE" of a message, which is how a CLI's question explains its options, to those options.
func explained(message string, options []string) (rest string, withNotes []string) {
	lines, withNotes := strings.Split(message, "\n"), slices.Clone(options)
	for i, option := range options {
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "- "+option+": ") }); at >= 0 {
			withNotes[i] = strings.TrimPrefix(lines[at], "- ")
			lines = slices.Delete(lines, at, at+1)
		}
	}
	return strings.Join(lines, "\n"), withNotes
}

// askerOf returns the run of a request, or just its id if it can no longer be read.
func (a *app) askerOf(request artifacts.Request) artifacts.Run {
	if fleet, err := a.fleet(); err == nil {
		if run, err := fleet.Get(request.Run); err == nil {
			return run
		}
	}
	return artifacts.Run{ID: request.Run}
}

// refOf is the word for a run in a command that is suggested: its name, unless that needs quotes or leads to a later run.
func (a *app) refOf(run artifacts.Run) string {
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./", r)
	}
	fleet, err := a.fleet()
	if err != nil || run.Name == "" || strings.ContainsFunc(run.Name, needsQuotes) {
		return run.ID
	}
	if named, err := fleet.Get(run.Name); err != nil || named.ID != run.ID {
		return run.ID
	}
	return run.Name
}

// noteSeen marks a run as seen if it was printed to a person. What goes to a file or a program does not count.
func (a *app) noteSeen(fleet *runtime.Fleet, run artifacts.Run) {
	if !run.Unread() || !isTerminal(a.process.Stdout) {
		return
	}
	if err := fleet.SetSeen([]artifacts.Run{run}, true); err != nil {
		a.warnOf(err.Error())
	}
}

// printReceipt prints what became of a command, and fails if that did.
func (a *app) printReceipt(receipt artifacts.Receipt, asJSON bool) error {
	return a.printReceiptOf(artifacts.Run{}, receipt, asJSON)
}

// printReceiptOf also names the machine that has the run, if that is another.
func (a *app) printReceiptOf(run artifacts.Run, receipt artifacts.Receipt, asJSON bool) error {
	if asJSON {
		if err := a.printJSON(receipt); err != nil {
			return err
		}
	} else {
		a.printf("%s %s%s", receipt.ID, receipt.State, when(run.Remote != nil && run.Machine != "", " on "+run.Machine))
	}
	if receipt.State == artifacts.ReceiptFailed {
		return fmt.Errorf("the message was not delivered: %s", cmp.Or(receipt.Reason, "the runner gave no reason"))
	}
	return nil
}

// printNewRun prints a run's id alone, for $(muster run ...).
func (a *app) printNewRun(run artifacts.Run, asJSON bool) error {
	return a.print(asJSON, run, func() string { return run.ID })
}

// printChanged prints the runs that a verb acted on.
func (a *app) printChanged(runs []artifacts.Run, asJSON bool) error {
	if asJSON {
		return a.printJSON(orEmpty(runs))
	}
	for _, run := range runs {
		a.printf("%s", plain.Line(outcome(run)))
	}
	return nil
}
