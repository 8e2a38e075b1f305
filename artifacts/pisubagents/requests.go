package pisubagents

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// The folders of a supervisor channel.
const (
	requestsDir = "requests"
	repliesDir  = "replies"
)

// requestFile is a child's question that waits for its reply.
type requestFile struct {
	ID, RunID, ToolCallID string
	ChildIndex            int
	CreatedAt, ExpiresAt  millis
	ExpectsReply          bool
	question

	channel string
}

// request gives an id in the form of muster's own: its run's, a dash and a number.
func (q question) request(run, number string, asked time.Time) artifacts.Request {
	request := artifacts.Request{ID: run + "-" + number, Run: run, Kind: artifacts.Decision, Message: q.Message, Options: []string{}, Asked: asked}
	// Early versions put a heading and the run's particulars before the question.
	if heading, rest, ok := strings.Cut(q.Message, "\n\n"); ok && strings.Contains(heading, "\nRun: ") && strings.Contains(heading, "\nAgent: ") {
		request.Message = rest
	}
	if q.Reason == "interview_request" {
		request.Kind = artifacts.Interview
		var form bytes.Buffer
		if json.Indent(&form, q.Interview, "", indentFor(q.Interview)) == nil {
			request.Message = strings.TrimSpace(request.Message + "\n\n" + form.String())
		}
	}
	return request
}

// indentFor returns no indent for JSON that may be deeply nested, since the indents would grow with the square
// of the depth.
func indentFor(form []byte) string {
	if bytes.Count(form, []byte("{"))+bytes.Count(form, []byte("[")) > maxIndented {
		return ""
	}
	return "  "
}

// readChannels reads the requests that have no reply yet, if any run may be live.
func (c *catalog) readChannels() {
	c.requestFiles, c.channels = nil, nil
	anyLive := false
	for _, folder := range c.folders {
		anyLive = anyLive || folder.unsettled()
	}
	if !anyLive {
		return
	}
	channels, _ := subfolders(filepath.Join(c.root, channelsDir)) // With none to read, nothing is asked.
	for _, channel := range channels {
		// Channels outlive their runs. A channel's name does not prove its owner, but lets most channels be skipped.
		const uuidLength = 36
		name := filepath.Base(channel)
		if folder := c.folders[name[:min(len(name), uuidLength)]]; folder != nil && !folder.unsettled() {
			continue
		}
		c.channels = append(c.channels, channel)
		files, _ := os.ReadDir(filepath.Join(channel, requestsDir)) // It is made with the first request.
		for _, file := range files {
			a := requestFile{channel: channel}
			if !strings.HasSuffix(file.Name(), ".json") || readDocument(filepath.Join(channel, requestsDir, file.Name()), &a) != nil {
				continue
			}
			expired := a.ExpiresAt > 0 && time.Now().After(a.ExpiresAt.time())
			if a.ExpectsReply && validID(a.ID) && !expired && !exists(filepath.Join(channel, repliesDir, a.ID+".json")) {
				c.requestFiles = append(c.requestFiles, a)
			}
		}
	}
	slices.SortStableFunc(c.requestFiles, func(a, b requestFile) int { return a.CreatedAt.time().Compare(b.CreatedAt.time()) })
}

// takeRequests gives a live run the request files that are its own.
func (v *view) takeRequests(requestFiles []requestFile) {
	for _, a := range requestFiles {
		own := a.RunID == v.id && v.kind == hostedChild || a.RunID == v.folder.id && a.ChildIndex == v.index
		if !own {
			continue
		}
		// Where the log lacks the call, the file's own id stands in for the number.
		request := a.request(v.id, strings.ReplaceAll(a.ID, "-", ""), a.CreatedAt.time())
		if logged, ok := v.thread.requestOf(a.ToolCallID); ok && !slices.ContainsFunc(v.Requests, func(r artifacts.Request) bool { return r.ID == logged.ID }) {
			request.ID, request.Call = logged.ID, logged.Call
		} else if !v.thread.answered.Before(request.Asked) && len(v.thread.sum.Run.Requests) == 0 {
			continue // Its call has ended, and the file stayed behind.
		}
		v.Requests, v.requestFiles = append(v.Requests, request), append(v.requestFiles, a)
	}
}
