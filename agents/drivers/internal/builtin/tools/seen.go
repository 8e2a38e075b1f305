package tools

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// Seen is what the model knows of files, as a run's events add up to. The zero Seen knows nothing.
type Seen struct {
	known map[string]artifacts.SeenFile
	// unsent has the reads since the latest reply. The model wrote that reply's calls without them.
	unsent map[string]artifacts.SeenFile
}

// Apply takes in the run's next event.
func (s *Seen) Apply(event artifacts.Event) {
	if s.known == nil {
		s.known, s.unsent = map[string]artifacts.SeenFile{}, map[string]artifacts.SeenFile{}
	}
	switch result := event.ToolEnd; {
	case event.Assistant != nil:
		maps.Copy(s.known, s.unsent)
		clear(s.unsent)
	case result == nil || result.Seen == nil:
	case result.Name == agents.ToolRead:
		s.unsent[result.Seen.Path] = *result.Seen
	default:
		s.known[result.Seen.Path] = *result.Seen
		delete(s.unsent, result.Seen.Path)
	}
}

// version names a file with this content, none of which is seen yet. Every path to the file gives the same
// name, and so does its copy in a fork's worktree.
func (w Workspace) version(path string, content []byte) artifacts.SeenFile {
	resolve := func(path string) string {
		if resolved, err := w.Files.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	sum := sha256.Sum256(content)
	return artifacts.SeenFile{Path: Workspace{Cwd: resolve(w.Cwd)}.show(resolve(path)), Digest: hex.EncodeToString(sum[:12])}
}

// seenWhole is what the model knows of a file that it has just written.
func (w Workspace) seenWhole(path string, content []byte) *artifacts.SeenFile {
	file := w.version(path, content)
	file.Whole = true
	return &file
}

// afterRead adds a page to what the model has seen of a file. Only a page that leaves no gap counts.
func (s *Seen) afterRead(file artifacts.SeenFile, shown page) *artifacts.SeenFile {
	for _, earlier := range []artifacts.SeenFile{s.known[file.Path], s.unsent[file.Path]} {
		if earlier.Digest == file.Digest {
			file = earlier
		}
	}
	if shown.first <= file.Lines+1 {
		file.Lines = max(file.Lines, shown.first-1+shown.intact)
		file.Whole = file.Whole || !shown.more && shown.intact == shown.lines
	}
	return &file
}

// check says what the model must do before it may replace the file, or nil if it knows all of it.
func (s *Seen) check(file artifacts.SeenFile) error {
	known, isKnown := s.known[file.Path]
	unsent := s.unsent[file.Path]
	switch {
	case known.Digest == file.Digest && known.Whole:
		return nil
	case unsent.Digest == file.Digest && unsent.Whole:
		return errors.New("you read it in this same reply, so you wrote without seeing it. Look at what the read gave, then write again")
	case !isKnown:
		return errors.New("it exists, and you have not read it. Read it first, or use edit")
	case known.Digest != file.Digest:
		return errors.New("it has changed since you last saw it. Read it again, and keep what is new in it")
	}
	return fmt.Errorf("you have not seen all of it. Read on with offset=%d, or use edit, as you must if a line is too long to be shown", known.Lines+1)
}
