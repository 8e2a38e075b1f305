package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
)

// standing is a run's state in a word or two, with attention first.
func standing(run artifacts.Run) string {
	switch {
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
	case run.State == artifacts.Failed:
		text = title(run) + " failed"
	}
	if run.Error != nil {
		text += ": " + run.Error.Message
	}
	return text
}

// remarks is what a reader of a run's answer should know beside it.
func remarks(run artifacts.Run) string {
	return joinWith("\n", failedTools(run), reviewHint(run))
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
func describeRequest(request artifacts.Request) string {
	lines := []string{fmt.Sprintf("◆ %s  %s for run %s", request.ID, request.Kind, request.Run)}
	reply := "TEXT"
	if request.Kind == artifacts.Approval {
		lines = append(lines, indent(plain.Reveal(request.Message)))
		reply = artifacts.Allow + "|" + artifacts.Always + "|" + artifacts.Deny
	} else {
		lines = append(lines, indent(request.Message))
		for _, option := range request.Options {
			lines = append(lines, "  - "+plain.Line(option))
		}
	}
	return strings.Join(append(lines, fmt.Sprintf("  To answer: muster reply %s %s", request.ID, reply)), "\n")
}

// printReceipt prints what became of a command, and fails if that did.
func (a *app) printReceipt(receipt artifacts.Receipt, asJSON bool) error {
	if asJSON {
		if err := a.printJSON(receipt); err != nil {
			return err
		}
	} else {
		a.printf("%s %s", receipt.ID, receipt.State)
	}
	if receipt.State == artifacts.ReceiptFailed {
		return fmt.Errorf("the message was not delivered: %s", cmp.Or(receipt.Reason, "the runner gave no reason"))
	}
	return nil
}

// printNewRun prints a run's id alone, for $(muster run ...).
func (a *app) printNewRun(run artifacts.Run, asJSON bool) error {
	if asJSON {
		return a.printJSON(run)
	}
	a.printf("%s", run.ID)
	return nil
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

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// cost is a sum in dollars. An unknown price is a dash, never $0.
func cost(usage artifacts.Usage) string {
	if usage.CostUSD == nil {
		return "-"
	}
	if usage.Estimate {
		return "~" + dollars(*usage.CostUSD)
	}
	return dollars(*usage.CostUSD)
}

func dollars(sum float64) string {
	if sum > 0 && sum < 0.01 {
		return fmt.Sprintf("$%.4f", sum)
	}
	return fmt.Sprintf("$%.2f", sum)
}

// shortCount is a number of tokens, as 950, 31k or 1.2M.
func shortCount(n int64) string {
	switch {
	case n >= 999_500:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1e6), ".0") + "M"
	case n >= 10_000:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	default:
		return strconv.FormatInt(n, 10)
	}
}

// clockTime is a local time, with its day unless that is today.
func clockTime(t, now time.Time) string {
	switch t, now = t.Local(), now.Local(); {
	case t.Year() != now.Year():
		return t.Format("2006-01-02 15:04")
	case t.YearDay() != now.YearDay():
		return t.Format("Mon 2 Jan 15:04")
	default:
		return t.Format("15:04")
	}
}

// joinWith joins the parts that are not empty.
func joinWith(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// shortDuration leaves out the units that are zero or too small to matter: 30m, 4m12s, 2h5m.
func shortDuration(d time.Duration) string {
	if d > day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	if d >= time.Hour {
		d = d.Round(time.Minute)
	}
	text := d.Round(time.Second).String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, zero) {
			text = text[:len(text)-2]
		}
	}
	return text
}

// when is text if the condition holds, and else empty.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
