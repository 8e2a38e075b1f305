package supervisor

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/null"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// The bounds of a result, in bytes. Clients cut or refuse one of much over 10,000 tokens.
const (
	maxResult = 32 << 10
	maxError  = 4 << 10
	// maxQuote bounds a text that the agent has no need of whole, such as the task that it wrote itself.
	maxQuote = 600
	// maxQuestion bounds a request's message.
	maxQuestion = 4 << 10
	// maxQuoted is how many of a run's steers, notes and options are shown.
	maxQuoted = 9
)

// runReport is a run for a model to read: the promised fields of artifacts.Run, with their texts bounded.
type runReport struct {
	ID          string                  `json:"id"`
	Name        *string                 `json:"name"`
	Source      string                  `json:"source"`
	Agent       string                  `json:"agent"`
	Driver      string                  `json:"driver"`
	State       artifacts.State         `json:"state"`
	Attention   *artifacts.Attention    `json:"attention"`
	Task        string                  `json:"task"`
	Cwd         string                  `json:"cwd"`
	Model       string                  `json:"model"`
	PID         *int                    `json:"pid"`
	Parent      *string                 `json:"parent"`
	Key         *string                 `json:"key"`
	Lane        *string                 `json:"lane"`
	Machine     string                  `json:"machine,omitempty"`
	Remote      *artifacts.Remote       `json:"remote,omitempty"`
	Usage       artifacts.Usage         `json:"usage"`
	Steers      []artifacts.SteerStatus `json:"steers"`
	FailedTools int                     `json:"failed_tools"`
	Worktree    *artifacts.Worktree     `json:"worktree"`
	Output      string                  `json:"output"`
	Error       *artifacts.Error        `json:"error"`

	// NextOffset is where the output goes on, if it was cut. OutputFile stands in place of an output.
	NextOffset int                 `json:"next_offset,omitempty"`
	OutputFile string              `json:"output_file,omitempty"`
	Unapplied  bool                `json:"unapplied,omitempty"`
	Ignored    string              `json:"ignored_files,omitempty"`
	Requests   []artifacts.Request `json:"requests,omitempty"`
	Watchdog   artifacts.Watch     `json:"watchdog,omitzero"`
	Findings   []artifacts.Finding `json:"findings,omitempty"`
	Activity   string              `json:"activity,omitempty"`
	Stall      string              `json:"stall,omitempty"`
	ResumeAt   time.Time           `json:"resume_at,omitzero"`
	Changed    time.Time           `json:"changed"`
	Notes      []string            `json:"notes,omitempty"`
}

// briefReport has none of a run's output and requests.
func briefReport(run artifacts.Run) runReport {
	report := runReport{
		ID: run.ID, Name: null.IfZero(run.Name), Source: run.Source, Agent: run.Agent, Driver: run.Driver, State: run.State,
		Attention: null.IfZero(run.Attention), Task: clipped(run.Task, maxQuote/3), Cwd: run.Cwd, Model: run.Model, PID: null.IfZero(run.PID),
		Parent: null.IfZero(run.Parent), Key: null.IfZero(clipped(run.Key, maxQuote)), Lane: null.IfZero(clipped(run.Lane, maxQuote)),
		Machine: run.Machine, Remote: run.Remote,
		Usage: run.Usage, Steers: []artifacts.SteerStatus{}, FailedTools: run.FailedTools, Worktree: run.Worktree,
		Unapplied: run.HasUnappliedWork(), Activity: run.Activity, Stall: run.Stall, ResumeAt: run.ResumeAt, Changed: run.Changed,
		Ignored: clipped(strings.Join(run.SeenWork().Ignored, ", "), maxQuote/3),
	}
	for _, steer := range run.Steers[max(0, len(run.Steers)-maxQuoted):] {
		steer.Text, steer.Reason = clipped(steer.Text, maxQuote/6), clipped(steer.Reason, maxQuote/3)
		report.Steers = append(report.Steers, steer)
	}
	report.Watchdog = run.Watchdog
	open := run.OpenFindings()
	for _, finding := range open[:min(len(open), maxQuoted)] {
		finding.Summary, finding.Evidence = clipped(finding.Summary, maxQuote/3), ""
		report.Findings = append(report.Findings, finding)
	}
	if run.Error != nil {
		report.Error = &artifacts.Error{Code: run.Error.Code, Message: clipped(run.Error.Message, maxError/2)}
	}
	return report
}

// outputNote is the room that the note on a cut output takes.
const outputNote = 200

// addOutput gives a report the run's output from offset on, in at most room bytes.
func (s *Supervisor) addOutput(report *runReport, run artifacts.Run, offset, room int) {
	if report.OutputFile = s.outputFile(run); report.OutputFile != "" {
		return
	}
	offset = min(max(offset, 0), len(run.Output))
	for offset < len(run.Output) && !utf8.RuneStart(run.Output[offset]) {
		offset++
	}
	var cut bool
	if report.Output, cut = clipText(run.Output[offset:], room-outputNote); cut {
		report.NextOffset = offset + len(report.Output)
		report.Notes = append(report.Notes, fmt.Sprintf("the output is cut at byte %d of %d; for the rest, call status with this id and next_offset as the offset",
			report.NextOffset, len(run.Output)))
	}
}

// outputFile is the path of the answer of an agent that gives its parent nothing else, if it was saved.
func (s *Supervisor) outputFile(run artifacts.Run) string {
	status, err := s.fleet.Site.Store.Load(run.ID)
	role := status.Launch.Agent
	if err != nil || run.State != artifacts.Done || !role.OutputFileOnly || role.Output == "" {
		return ""
	}
	// The file may have failed to be written, or another run may have saved its answer over it.
	path, want := filepath.Join(runner.Folder(status), role.Output), strings.TrimRight(run.Output, "\n")+"\n"
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(want)) {
		return ""
	} else if saved, err := os.ReadFile(path); err != nil || string(saved) != want {
		return ""
	}
	return path
}

func requestReport(request artifacts.Request) artifacts.Request {
	if message, cut := clipText(request.Message, maxQuestion); cut {
		request.Message = message + "… (cut; muster requests shows it whole)"
	}
	options := []string{}
	for _, option := range request.Options[:min(len(request.Options), maxQuoted)] {
		options = append(options, clipped(option, maxQuote/2))
	}
	request.Options, request.Call = options, nil
	return request
}

// tellRun is the result that shows one run. A later wait does not bring the same news again.
func (s *Supervisor) tellRun(run artifacts.Run, offset int, notes ...string) string {
	report := briefReport(run)
	for _, note := range notes[:min(len(notes), maxQuoted)] {
		report.Notes = append(report.Notes, clipped(note, maxQuote))
	}
	for _, request := range run.Requests {
		report.Requests = append(report.Requests, requestReport(request))
	}
	report.Requests = fitting(report.Requests, maxResult/2)
	s.addOutput(&report, run, offset, maxResult-len(toJSON(report)))
	result := toJSON(report)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remember(result)
	return result
}

// news is something that an agent is told once: a request, or a run's coming to rest or its stall.
type news struct {
	id    string
	since int64
	stall string
}

// newsOf returns the zero news for a run that is simply at work.
func newsOf(run artifacts.Run) news {
	if !run.AtRest() && run.Stall == "" {
		return news{}
	}
	return news{id: run.ID, since: run.Changed.UnixNano(), stall: run.Stall}
}

// remember notes the news in a result that the agent is given. The caller has the lock.
func (s *Supervisor) remember(result string) {
	var given struct {
		runReport
		Runs []runReport `json:"runs"`
	}
	if json.Unmarshal([]byte(result), &given) != nil {
		return // An error or a list, which holds no run's result.
	}
	for _, run := range append(given.Runs, given.runReport) {
		s.told[newsOf(artifacts.Run{ID: run.ID, State: run.State, ResumeAt: run.ResumeAt, Changed: run.Changed, Stall: run.Stall})] = true
	}
	for _, request := range given.Requests {
		s.told[news{id: request.ID}] = true
	}
}

// fitting returns the first items whose JSON fits in room bytes.
func fitting[T any](items []T, room int) []T {
	for i, item := range items {
		room -= len(toJSON(item)) + 1
		if room < 0 {
			return items[:i]
		}
	}
	return items
}

// toList is a result that is an array. If not all fits, its last item is {"note"}, which says where the rest is.
func toList[T any](items []T, rest func(shown int) string) string {
	list := []json.RawMessage{}
	for _, item := range fitting(items, maxResult-outputNote) {
		list = append(list, json.RawMessage(toJSON(item)))
	}
	if len(list) < len(items) {
		list = append(list, json.RawMessage(toJSON(map[string]string{"note": rest(len(list))})))
	}
	return toJSON(list)
}

// clipText returns the start of a text that takes at most size bytes inside a JSON string.
func clipText(text string, size int) (start string, cut bool) {
	for i, r := range text {
		switch {
		case strings.ContainsRune("\"\\\n\r\t", r):
			size -= len(`\n`)
		case r < ' ' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
			size -= len(`\u0000`)
		default:
			size -= utf8.RuneLen(r)
		}
		if size < 0 {
			return text[:i], true
		}
	}
	return text, false
}

func clipped(text string, size int) string {
	if start, cut := clipText(text, size); cut {
		return start + "…"
	}
	return text
}
