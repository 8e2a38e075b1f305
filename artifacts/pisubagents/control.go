package pisubagents

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// controlFile is a file in a run's control folder.
type controlFile struct {
	Type        string `json:"type"`
	ID          string `json:"id,omitempty"`
	TS          int64  `json:"ts"`
	Message     string `json:"message,omitempty"`
	Mode        string `json:"mode,omitempty"`
	TargetIndex *int   `json:"targetIndex,omitempty"`
	Source      string `json:"source"`
}

// reply is a file in a channel's replies.
type reply struct {
	Type      string `json:"type"`
	RequestID string `json:"requestId"`
	CreatedAt int64  `json:"createdAt"`
	Message   string `json:"message"`
}

// postedFile is a file that muster has written for a run to take.
type postedFile struct {
	path string
	info fs.FileInfo
}

// withdraw takes the file back, and reports whether it was still there. A file that a pi has put in
// its place is left alone.
func (p *postedFile) withdraw() bool {
	if p == nil {
		return false
	}
	now, err := os.Lstat(p.path)
	return err == nil && os.SameFile(p.info, now) && now.ModTime().Equal(p.info.ModTime()) && os.Remove(p.path) == nil
}

// postControlFile writes the control file for a steer, a park or a stop. It writes nothing, and returns nil,
// if the run has closed its inbox because it is ending.
func postControlFile(e entry, command artifacts.Command) (*postedFile, error) {
	o := controlFile{TS: time.Now().UnixMilli(), Source: artifacts.SourceMuster}
	unique := fmt.Sprintf("%013d-%s.json", o.TS, base64.RawURLEncoding.EncodeToString([]byte(command.ID)))
	var name string
	closed := "stop-inbox-closed.json"
	switch command.Verb {
	case artifacts.Steer:
		o.Type, o.ID, o.Message = "steer", command.ID, command.Text
		name, closed = filepath.Join("steer-requests", unique), "steer-inbox-closed.json"
		if command.Mode == artifacts.ModeFollowUp {
			o.Mode = "follow_up"
		}
	case artifacts.Park:
		o.Type, name = "interrupt", "interrupt.json"
	default:
		o.Type, name = "stop", filepath.Join("stop-requests", unique)
	}
	// A single run that is stopped by its index ends as failed.
	if e.kind == hostedChild || e.kind == chainStep {
		o.TargetIndex = &e.index
	}
	if closed = filepath.Join(e.folder.dir, "control", closed); exists(closed) {
		return nil, nil
	}
	file, err := post(e.folder.dir, filepath.Join("control", name), o)
	if command.Verb == artifacts.Park && errors.Is(err, fs.ErrExist) {
		return nil, nil // Someone else has asked the same.
	} else if err == nil && exists(closed) && file.withdraw() {
		return nil, nil
	}
	return file, err
}

// postReply answers a request. If it has a reply already, that one stays and the error is fs.ErrExist.
func postReply(a requestFile, text string) (*postedFile, error) {
	name := a.ID + ".json"
	file, err := post(a.channel, filepath.Join(repliesDir, name), reply{
		Type: "subagent.supervisor.reply", RequestID: a.ID, CreatedAt: time.Now().UnixMilli(), Message: text,
	})
	if err == nil {
		// This is how the parent pi learns that the question is settled. The child may have done it first.
		_ = os.Remove(filepath.Join(a.channel, requestsDir, name))
	}
	return file, err
}

// post makes a file appear whole under dir, and never replaces one. No link leads it out of dir.
func post(dir, name string, content any) (*postedFile, error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	// pi-subagents reads only names that end in .json.
	draft := filepath.Join(filepath.Dir(name), ".muster-"+rand.Text()+".tmp")
	defer root.Remove(draft) //nolint:errcheck // A draft that stays behind is never read.
	if err := root.WriteFile(draft, data, 0o600); err != nil {
		return nil, err
	}
	info, err := root.Lstat(draft)
	if err != nil {
		return nil, err
	}
	if err := root.Link(draft, name); err != nil {
		return nil, err
	}
	return &postedFile{filepath.Join(dir, name), info}, nil
}
