package watchdog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/quoted"
)

// How many bytes the watchdog is given of each part. Together they come to about 60,000 tokens.
const (
	maxOrder  = 16 << 10
	maxOrders = 40 << 10
	maxStep   = 2 << 10
	maxSteps  = 80 << 10
	maxDiff   = 100 << 10
	maxAnswer = 16 << 10
)

// Dossier gathers what the watchdog reads of a run, an event at a time, in memory that does not grow with the run.
type Dossier struct {
	Record

	task                 string
	orders, steps, edits recent
	// calls counts the tool calls, and writes those that may have changed a file.
	calls, writes int
}

// Apply adds an event of the run's log.
func (d *Dossier) Apply(event artifacts.Event) {
	d.apply(event)
	switch {
	case event.Receipt != nil && event.Receipt.State == artifacts.ReceiptDelivered && event.Receipt.Message != nil:
		d.addMessage(*event.Receipt.Message)
	case event.Answer != nil && !event.Answer.Withdrawn:
		d.orders.add("A reply to the agent's request:\n"+quoted.Text(shorten(event.Answer.Text, maxOrder)), maxOrders)
	case event.Assistant != nil && strings.TrimSpace(event.Assistant.Text()) != "":
		d.addStep(agentSaid, event.Assistant.Text())
	case event.ToolEnd != nil:
		d.addCall(*event.ToolEnd)
	case event.Notice != nil && event.Notice.GatePassed:
		d.addStep("muster itself saw:", event.Notice.Text)
	}
}

func (d *Dossier) addMessage(message artifacts.Message) {
	switch message.Origin {
	case artifacts.FromTask, artifacts.FromRetarget:
		if d.task != "" {
			d.orders.add("An earlier task, since replaced:\n"+quoted.Text(shorten(d.task, maxOrder)), maxOrders)
		}
		d.task = message.Text
	case artifacts.FromSteer:
		d.orders.add("A steer:\n"+quoted.Text(shorten(message.Text, maxOrder)), maxOrders)
	case artifacts.FromPerson:
		d.orders.add("Typed in the agent's own screen:\n"+quoted.Text(shorten(message.Text, maxOrder)), maxOrders)
	case artifacts.FromMuster:
	}
	if message.Origin != artifacts.FromTask { // That has a section of its own, and comes before every step.
		d.addStep("The agent was told:", message.Text)
	}
}

func (d *Dossier) addCall(result artifacts.ToolResult) {
	d.calls++
	if !slices.Contains(readingTools(), result.Name) && result.Name != agents.ToolContactSupervisor {
		d.writes++
	}
	outcome := "ok"
	switch {
	case result.Cut:
		outcome = "cut short"
	case result.Failed:
		outcome = "FAILED"
	}
	heading := fmt.Sprintf("Call %d, %q on %q: %s %q", d.calls, shorten(result.Name, maxSummary), shorten(result.Subject, maxStep), outcome, shorten(result.Note, maxSummary))
	d.addStep(strings.TrimSuffix(heading, ` ""`), result.Output)
	if result.Diff != "" && !result.Failed {
		d.edits.add("--- "+result.Subject+"\n"+shorten(result.Diff, maxOrder), maxDiff)
	}
}

const agentSaid = "The agent said:"

func (d *Dossier) addStep(heading, text string) { d.steps.add(stepOf(heading, text), maxSteps) }

func stepOf(heading, text string) string { return heading + "\n" + quoted.Text(shorten(text, maxStep)) }

// Subject is what a review is of, beside the log.
type Subject struct {
	Status artifacts.Status
	// Answer is empty while the agent is at work.
	Answer string
	// Tree and Patch are the work in the run's worktree. Tree is empty if it has none.
	Tree, Patch string
}

// Due returns the review that is to be made of a subject, as yet with no findings.
func (d *Dossier) Due(subject Subject) artifacts.Review {
	// Without a worktree, nothing shows that a command has changed no file.
	work := cmp.Or(subject.Tree, fmt.Sprint(d.writes))
	if !agents.CanWrite(subject.Status.Launch.Agent) {
		work = fmt.Sprint(d.calls, subject.Answer) // All that a reader makes is its answer.
	}
	return artifacts.Review{Final: subject.Answer != "", Work: digest(d.task, work), Claims: digest(subject.Answer, fmt.Sprint(d.calls))}
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}

// Text is the message that the watchdog is sent.
func (d *Dossier) Text(subject Subject) string {
	var text strings.Builder
	section := func(heading, body string) {
		if body != "" {
			fmt.Fprintf(&text, "## %s\n\n%s\n\n", heading, body)
		}
	}
	section("The task", quoted.Text(shorten(cmp.Or(d.task, subject.Status.Run.Task), maxOrders)))
	section("What else the user has said", d.orders.String())
	steps := d.steps
	if last := len(steps.texts) - 1; last >= 0 && steps.texts[last] == stepOf(agentSaid, subject.Answer) { // It has a section of its own.
		steps.texts = steps.texts[:last]
	}
	section("What the agent did", cmp.Or(steps.String(), "Nothing."))
	if subject.Tree != "" {
		section("The diff", quoted.Text(shorten(cmp.Or(subject.Patch, "No file has changed."), maxDiff)))
	} else {
		section("The edits made with tools (commands may have changed more)", quoted.Text(cmp.Or(d.edits.String(), "None.")))
	}
	var open []string
	for _, finding := range subject.Status.Run.OpenFindings() {
		open = append(open, fmt.Sprintf("- %s: %s", finding.Importance, finding.Summary))
	}
	section("Your last findings (repeat the summary word for word if one still holds)", strings.Join(open, "\n"))
	if subject.Answer == "" {
		section("The agent is still at work", "Do not report what is merely unfinished.")
	} else {
		section("The agent says that it has finished, with this answer", quoted.Text(shorten(subject.Answer, maxAnswer)))
	}
	return strings.TrimSpace(text.String())
}

// recent holds the latest texts that fit in a size.
type recent struct {
	texts         []string
	size, dropped int
}

func (r *recent) add(text string, most int) {
	r.texts, r.size = append(r.texts, text), r.size+len(text)
	for r.size > most && len(r.texts) > 1 {
		r.size -= len(r.texts[0])
		r.texts = r.texts[1:]
		r.dropped++
	}
}

func (r *recent) String() string {
	joined := strings.Join(r.texts, "\n\n")
	if r.dropped > 0 {
		return fmt.Sprintf("[%d earlier entries are left out]\n\n%s", r.dropped, joined)
	}
	return joined
}
