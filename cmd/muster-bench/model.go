package main

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
)

// The model does what the last message of the user's says.
const (
	// holdTask gets a reply that starts and never ends. It may follow a readTask.
	holdTask = "bench hold"
	// commandTask gets one short command, and then goes on as holdTask.
	commandTask = "bench command, " + holdTask
	// sleepTask gets a command that makes sleepingFile, and then takes ten minutes.
	sleepTask = "bench sleep"
	// appendTask gets a command that adds a line to noteFile, which no other run adds.
	appendTask = "bench append"
	// addTask gets a command that makes a file of its own in addedFolder.
	addTask                 = "bench add"
	readPrefix, writePrefix = "bench read ", "bench write "
)

// The files in the project.
const (
	noteFile, noteText = "note.txt", "hello"
	addedFolder        = "added"
	sleepingFile       = "sleeping"
)

// readTask gets so many turns that read noteFile, and then an answer.
func readTask(turns int) string { return readPrefix + strconv.Itoa(turns) }

// writeTask gets so many turns that each write a new file, and then goes on as holdTask.
func writeTask(turns int) string { return fmt.Sprintf("%s%d, %s", writePrefix, turns, holdTask) }

// model is the script, and what it has seen.
type model struct {
	// held is sent the time at which each request with holdTask came.
	held chan time.Time
	// answered counts the runs that came back with the file's text from each of their turns.
	answered atomic.Int64
}

func (m *model) reply(request scripted.Request) scripted.Reply {
	var task string
	if texts := request.UserTexts(); len(texts) > 0 {
		task = texts[len(texts)-1]
	}
	var turns int
	_, err := fmt.Sscanf(task, readPrefix+"%d", &turns)
	_, notWriting := fmt.Sscanf(task, writePrefix+"%d", &turns)
	switch results := request.Results(); {
	case notWriting == nil && len(results) < turns:
		return scripted.Tool("write", map[string]string{"path": fmt.Sprintf("written/%d.txt", len(results)), "content": noteText + "\n"})
	case task == commandTask && len(results) == 0:
		return scripted.Tool("bash", map[string]string{"command": "true"})
	case task == appendTask && len(results) == 0:
		return scripted.Tool("bash", map[string]string{"command": "pwd >> " + noteFile})
	case task == addTask && len(results) == 0:
		return scripted.Tool("bash", map[string]string{"command": fmt.Sprintf(`mkdir %s && pwd > "%[1]s/${PWD##*/}"`, addedFolder)})
	case task == appendTask, task == addTask:
	case strings.Contains(task, holdTask) && len(results) >= turns:
		select {
		case m.held <- request.Arrived:
		case <-request.HungUp():
		}
		return scripted.Reply{Text: "Working ", Hold: make(chan struct{})}
	case strings.Contains(task, sleepTask):
		return scripted.Tool("bash", map[string]string{"command": "touch " + sleepingFile + "; sleep 600"})
	case err != nil:
		return scripted.Reply{Status: http.StatusBadRequest, Text: fmt.Sprintf("the benchmark gave no task %q", task)}
	case len(results) < turns:
		return scripted.Tool("read", map[string]string{"path": noteFile})
	case !slices.ContainsFunc(results, func(result string) bool { return !strings.Contains(result, noteText) }):
		m.answered.Add(1)
	}
	return scripted.Reply{Text: "Done."}
}
