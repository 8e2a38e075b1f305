package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/news"
)

// hookTimeout is how long notify.command may take.
const hookTimeout = 30 * time.Second

// notification is what notify.command reads.
type notification struct {
	// Event is "request", "landing", or the state that the run came to.
	Event string `json:"event"`
	// Message is one line for a person.
	Message string             `json:"message"`
	Run     artifacts.Run      `json:"run"`
	Request *artifacts.Request `json:"request,omitempty"`
}

// Notifier tells notify.command what a person would want to hear of.
type Notifier struct{ site Site }

// Notifier returns the fleet's notifier.
func (s Site) Notifier() Notifier { return Notifier{s} }

// announce gives notify.command those of the events just appended that a person would want to hear
// of. Only the owner calls it, so each is announced once, however many are watching.
func (n Notifier) announce(status artifacts.Status, events []artifacts.Event) {
	for _, event := range events {
		note := notification{Run: status.Run, Request: event.Request}
		switch change := event.State; {
		case event.Request != nil:
			note.Event = "request"
		case change != nil && change.Error != nil && (change.Error.Code == artifacts.CodeMissionPaused || change.Error.Code == artifacts.CodeDrained):
			continue
		case change != nil && (change.Error != nil || change.To == artifacts.Done && status.Run.Parent == ""):
			note.Event, note.Run.State, note.Run.Error = string(change.To), change.To, change.Error
		default:
			continue
		}
		n.notify(status.Launch.Cwd, note)
	}
}

// AnnounceLanding tells notify.command of a run that needs a person to land.
func (n Notifier) AnnounceLanding(status artifacts.Status) {
	n.notify(status.Launch.Cwd, notification{Event: "landing", Run: status.Run})
}

// notify hands a notification to a process of its own, so that a slow hook holds nobody up. A hook that
// cannot be started has nobody to be reported to; muster doctor checks it.
func (n Notifier) notify(dir string, note notification) {
	settings, err := config.Load(n.site.Paths, dir)
	if err != nil || settings.Notify.Command == "" {
		return
	}
	if note.Request == nil && n.isRepeat(note.Run) {
		return
	}
	note.Run = n.site.Marks.Read().Over(note.Run)
	note.Message = news.Line(note.Run, note.Request)
	run := &note.Run
	run.Task, run.Output, run.Activity = plain.Text(run.Task), plain.Text(run.Output), plain.Line(run.Activity)
	if data, err := json.Marshal(note); err == nil {
		n.Notify(settings, data)
	}
}

// Notify gives a JSON text to notify.command, if there is one, and does not wait for it.
func (n Notifier) Notify(settings *config.Settings, data []byte) {
	if settings.Notify.Command == "" {
		return
	}
	command := keeper.Self(notifierName, settings.Notify.Command)
	command.Env = append([]string{}, n.site.Env.Without(settings.KeyVars()...)...)
	stdin, err := command.StdinPipe()
	if err != nil {
		return
	}
	if err := command.Start(); err != nil {
		return
	}
	_, _ = io.WriteString(stdin, maskJSON(data)+"\n")
	_ = stdin.Close() // The notifier has all that it will get.
	go command.Wait() //nolint:errcheck // It only reaps.
}

// maskJSON masks the credentials in each string of a JSON text, and leaves its structure alone.
func maskJSON(data []byte) string {
	var masked bytes.Buffer
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return masked.String() + string(data)
		}
		end := start + 1
		for ; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		var text string
		_ = json.Unmarshal(data[start:end+1], &text) // json.Marshal wrote it.
		quoted, _ := json.Marshal(plain.Mask(text))  // A string always encodes.
		masked.Write(data[:start])
		masked.Write(quoted)
		data = data[end+1:]
	}
}

// runHook is the life of a muster-notifier.
func runHook(hook string) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), hookTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "/bin/sh", "-c", hook)
	command.Stdin, command.WaitDelay = bytes.NewReader(input), time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command.Run()
}
