// Package details is the tab that lists what is known of a run.
package details

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/tui/internal/advice"
	"github.com/agent-muster/muster/tui/internal/cells"
	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/limits"
	"github.com/agent-muster/muster/tui/internal/proof"
	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const (
	labelWidth = 14
	maxBytes   = 4 << 10
	mostListed = 10
)

// Model is the tab.
type Model struct {
	kit      ui.Kit
	run      string
	groups   [][]fact
	scroller ui.Scroller
}

type fact struct{ label, value string }

// New returns the tab.
func New(kit ui.Kit) *Model { return &Model{kit: kit} }

// Title names the tab.
func (m *Model) Title() string { return "Details" }

// Layout draws the facts that the run has.
func (m *Model) Layout(subject *ui.Subject, space ui.Space) ([]string, tea.Cmd) {
	if subject.Run.ID != m.run {
		m.run, m.scroller = subject.Run.ID, ui.Scroller{}
	}
	m.groups = [][]fact{identity(&subject.Run), work(subject), findings(&subject.Run), m.progress(subject, space.Now), messages(&subject.Run)}
	var lines []string
	for _, group := range m.groups {
		for _, f := range group {
			if f.value == "" {
				continue
			}
			value := plain.Text(cells.Head(f.value, maxBytes))
			if len(f.value) > maxBytes {
				value += "…"
			}
			label := m.kit.Muted.Of(cells.Fit(f.label, labelWidth))
			lines = append(lines, cells.Indent(cells.Wrap(value, space.Width-labelWidth), label, cells.Blank(labelWidth))...)
		}
		if len(lines) > 0 && lines[len(lines)-1] != "" {
			lines = append(lines, "")
		}
	}
	return m.scroller.Cut(lines[:max(0, len(lines)-1)], space.Height), nil
}

func identity(run *artifacts.Run) []fact {
	facts := []fact{
		{"Id", run.ID},
		{"Name", run.Name},
		{"Title", run.Title()},
		{"Agent", run.Agent},
		{"Driver", run.Driver},
		{"Model", run.Model},
	}
	facts = append(facts, place(run)...)
	facts = append(facts, []fact{
		{"Preview", run.Preview},
		{"Parent", run.Parent},
		{"Key", run.Key},
		{"Lane", run.Lane},
		{"Fork of", run.ForkOf},
		{"Cannot", strings.Join(run.Unsupported, ", ")},
	}...)
	if run.Sandbox {
		facts = append(facts, fact{"Sandbox", "yes"})
	}
	if run.Source != artifacts.SourceMuster {
		facts = append(facts, fact{"Source", run.Source})
	}
	return facts
}

func place(run *artifacts.Run) []fact {
	if run.Remote == nil {
		return []fact{{"Folder", run.Cwd}}
	}
	facts := []fact{{"Machine", cmp.Or(run.Machine, "none yet")}}
	if run.Remote.Folder != "" && run.SeenWork().State.InWorktree() {
		facts = append(facts, fact{"Folder", run.Machine + ":" + run.Remote.Folder})
	}
	return facts
}

func work(subject *ui.Subject) []fact {
	seen := subject.Run.SeenWork()
	facts := []fact{{"Changed", proof.Size(seen)}}
	if seen.Host != "" {
		facts = []fact{{"Worktree of", words.Dots(seen.Host, proof.Size(seen))}}
	} else if proof.ChangedNothing(&subject.Run) {
		facts[0].value = "nothing, though its agent can write"
	}
	if gate := seen.Gate; gate != nil && gate.Passed {
		facts = append(facts, fact{"Gate", "passed: " + cells.Line(gate.Command)})
	} else if gate != nil {
		facts = append(facts, fact{"Gate", fmt.Sprintf("failed (%s): %s", cells.Line(gate.Outcome), cells.Line(gate.Command))})
	} else if seen.StaleGate != nil {
		facts = append(facts, fact{"Gate", "not run since the files changed: " + cells.Line(seen.StaleGate.Command)})
	}
	if gate := seen.Gate; gate != nil && gate.Unmoved != "" {
		facts = append(facts, fact{"Caution", cells.Line(gate.Unmoved)})
	}
	facts = append(facts, fact{"Ignored", cells.Line(words.Some(seen.Ignored, mostListed))}, fact{"Taken out", cells.Line(words.Some(seen.Missing, mostListed))})
	for _, overlap := range subject.Overlaps[:min(len(subject.Overlaps), mostListed)] {
		facts = append(facts, fact{"Overlap", proof.Overlap(overlap, mostListed, path.Clean)})
	}
	state := seen.Outcome()
	if seen.State == artifacts.WorkOpen {
		state = "not applied"
	}
	facts = append(facts, fact{"Work", words.Dots(state, seen.Branch, cells.Head(seen.Commit, 7))})
	facts = append(facts, fact{"Pull request", proof.PullRequestInWords(subject.Run.PullRequest)})
	landing := subject.Run.Landing
	facts = append(facts, fact{"Landing", cells.Line(words.Dots(strings.ReplaceAll(string(landing.State), "_", " "), landing.Reason))})
	if tree := subject.Run.Worktree; tree != nil && subject.Run.Remote == nil {
		facts = append(facts, fact{"Worktree", tree.Path}, fact{"Branch", tree.Branch})
	}
	return append(facts, fact{"Patch", seen.Patch})
}

func findings(run *artifacts.Run) []fact {
	facts := []fact{{"Watchdog", words.Join(": ", string(run.Watchdog.Verdict), run.Watchdog.Reason)}}
	for _, finding := range run.Findings {
		label := "Was found"
		if finding.Open {
			label = "Finding"
		}
		facts = append(facts, fact{label, words.Join("\n", string(finding.Importance)+": "+finding.Summary, finding.Evidence)})
	}
	return facts
}

func (m *Model) progress(subject *ui.Subject, now time.Time) []fact {
	run, usage := &subject.Run, subject.Run.Usage
	when := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.In(now.Location()).Format("Mon 2 Jan 15:04:05")
	}
	facts := []fact{{"State", words.Join(" since ", string(run.State), when(run.Changed))}, {"Stalled", run.Stall}, {"Resumes", when(run.ResumeAt)}}
	if remote := run.Remote; remote != nil {
		facts = append(facts, fact{"Waits for", remote.Waiting}, fact{"Last heard", when(remote.Heard)})
	}
	facts = append(facts, fact{"Needs you", string(run.Needs())})
	if run.Error != nil {
		facts = append(facts, fact{"Error", words.Join(": ", string(run.Error.Code), advice.Reword(m.kit.Keys, run.ID, run.Error))})
	}
	cost := words.CostOf(usage).String()
	switch {
	case subject.OutsideLimit:
		cost = "unknown, so it is outside the daily limit"
	case cost == "":
		cost = "unknown"
	case usage.Estimate:
		cost += " (an estimate; a subscription may cover it)"
	}
	facts = append(facts,
		fact{"Launched", when(run.Created)},
		fact{"Worked", words.Dots(words.Worked(run, now), words.Count(run.Turns, "turn"), words.Count(run.ToolCalls, "tool call"))},
		fact{"Tokens", fmt.Sprintf("%s in · %s out · %s from cache", words.Tokens(usage.Input), words.Tokens(usage.Output), words.Tokens(usage.CacheRead))},
	)
	if percent, known := words.Fullness(usage); known {
		facts = append(facts, fact{"Window", fmt.Sprintf("%s of %s (%d%%)", words.Tokens(usage.Window), words.Tokens(usage.WindowLimit), percent)})
	}
	facts = append(facts, fact{"Cost", cost}, fact{"Budget", limits.Describe(run.Budget)})
	if len(subject.Children) > 0 {
		facts = append(facts, fact{"With children", subject.Cost.String()})
	}
	if run.PID != 0 {
		facts = append(facts, fact{"Runner's pid", strconv.Itoa(run.PID)})
	}
	return facts
}

func messages(run *artifacts.Run) []fact {
	facts := []fact{{"Task", run.Task}, {"To do", strings.Join(run.Todos.Lines(), "\n")}}
	for _, steer := range run.Steers[max(0, len(run.Steers)-mostListed):] {
		facts = append(facts, fact{"Steer", words.Dots(cells.Line(steer.Text), string(steer.State), steer.Reason)})
	}
	if run.FailedTools > 0 {
		facts = append(facts, fact{"Failed calls", strconv.Itoa(run.FailedTools)})
	}
	for _, failure := range run.ToolErrors {
		facts = append(facts, fact{"", words.Join(" ", failure.Tool, cells.Line(failure.Subject)) + ": " + failure.Error})
	}
	return facts
}

// Update does nothing, since the tab reads nothing.
func (m *Model) Update(tea.Msg) tea.Cmd { return nil }

// Act scrolls.
func (m *Model) Act(action keys.Action) (tea.Cmd, bool) { return nil, m.scroller.Act(action) }

// Click does nothing.
func (m *Model) Click(int) {}

// Status says whether there is more below.
func (m *Model) Status() string {
	if m.scroller.Below() > 0 {
		return m.kit.Muted.Of("↓ more")
	}
	return ""
}

// Text is the facts, one to a line.
func (m *Model) Text() string {
	var lines []string
	for _, group := range m.groups {
		for _, f := range group {
			if f.value != "" {
				lines = append(lines, words.Join(": ", f.label, f.value))
			}
		}
	}
	return strings.Join(lines, "\n")
}
