package diff

import (
	"encoding/json"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/tui/internal/ui"
)

// viewed is the files of a run that the user has marked. It is kept on disk with the drafts.
type viewed struct {
	drafts ui.Drafts
	key    string
	// versions holds each file's version when it was marked, so that a change takes the mark off.
	versions map[string]string
}

func loadViewed(drafts ui.Drafts, run string) viewed {
	v := viewed{drafts: drafts, key: "files viewed of " + run}
	if json.Unmarshal([]byte(drafts.Text(v.key)), &v.versions) != nil || v.versions == nil {
		v.versions = map[string]string{}
	}
	return v
}

// nameOf tells apart the two entries of a file that was replaced by a link.
func nameOf(file *runtime.FileDiff) string {
	if file.Change == runtime.FileDeleted {
		return file.Path + "\x00deleted"
	}
	return file.Path
}

func (v viewed) has(file *runtime.FileDiff) bool {
	version, marked := v.versions[nameOf(file)]
	return marked && version == file.Version
}

// outdated reports whether a file has changed since it was marked.
func (v viewed) outdated(file *runtime.FileDiff) bool {
	version, marked := v.versions[nameOf(file)]
	return marked && version != file.Version
}

func (v viewed) count(files []runtime.FileDiff) (n int) {
	for i := range files {
		if v.has(&files[i]) {
			n++
		}
	}
	return n
}

func (v viewed) toggle(file *runtime.FileDiff) {
	if v.has(file) {
		delete(v.versions, nameOf(file))
	} else {
		v.versions[nameOf(file)] = file.Version
	}
	text, _ := json.Marshal(v.versions) // Strings always encode.
	v.drafts.Note(v.key, string(text))
}
