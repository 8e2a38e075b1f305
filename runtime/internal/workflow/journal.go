package workflow

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/workflow/script"
)

const journalFile = "journal.jsonl"

// record is one line of the journal. It has one of its fields.
type record struct {
	Origin   *origin   `json:"origin,omitempty"`
	Launched *launched `json:"launched,omitempty"`
	Settled  *settled  `json:"settled,omitempty"`
	Approved bool      `json:"approved,omitempty"`
	// Retry begins a resume after the workflow's end: what had failed by then is forgotten.
	Retry bool `json:"retry,omitempty"`
}

// origin is the first record.
type origin struct {
	Format int       `json:"format"`
	Seed   uint64    `json:"seed"`
	Time   time.Time `json:"time"`
}

// launched ties a call to its child.
type launched struct {
	Call string `json:"call"`
	// Digest is that of the call's op. A call that asks for something else is not the same call.
	Digest string `json:"digest"`
	Run    string `json:"run"`
	// retry is set if the workflow has ended since, so that a failure of the child no longer stands.
	retry bool
}

// settled is what the script was given for a call.
type settled struct {
	script.Delivery
	Digest string `json:"digest"`
	Failed bool   `json:"failed,omitempty"`
	Run    string `json:"run,omitempty"`
}

// journal is what a workflow needs to go on after its runner's end, however that came.
type journal struct {
	file     *os.File
	unsynced bool

	origin   origin
	approved bool
	retries  int
	launches map[string]launched
	// children holds the id of every child that was ever recorded.
	children map[string]bool
	// results are those of earlier runners, and order is the one in which the script was given them.
	results map[string]*settled
	order   []*settled
}

// openJournal reads the journal in dir, or begins one. ends is how often the workflow has come to an end.
func openJournal(dir string, ends int) (*journal, error) {
	file, err := os.OpenFile(filepath.Join(dir, journalFile), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the workflow's journal: %w", err)
	}
	j := &journal{file: file, launches: map[string]launched{}, children: map[string]bool{}, results: map[string]*settled{}}
	if err = j.read(); err == nil && j.origin.Format == 0 {
		err = j.append(record{Origin: &origin{Format: artifacts.Format, Seed: rand.Uint64(), Time: time.Now().UTC()}})
	}
	for err == nil && j.retries < ends {
		err = j.append(record{Retry: true})
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	j.order = slices.DeleteFunc(j.order, func(result *settled) bool { return j.results[result.Call] != result })
	return j, nil
}

func (j *journal) read() error {
	reader := bufio.NewReader(j.file)
	for size, number := 0, 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return j.file.Truncate(int64(size)) // A crash may have torn the last line, which nothing has acted on.
		} else if err != nil {
			return fmt.Errorf("read the workflow's journal: %w", err)
		}
		var entry record
		if err := json.Unmarshal(line, &entry); err != nil {
			return &artifacts.Error{Code: artifacts.CodeDamaged, Message: fmt.Sprintf(
				"%s:%d is damaged; delete that line and those after it, then resume the workflow", j.file.Name(), number)}
		}
		j.apply(entry)
		if entry.Settled != nil {
			j.results[entry.Settled.Call], j.order = entry.Settled, append(j.order, entry.Settled)
		}
		size += len(line)
	}
}

func (j *journal) apply(entry record) {
	switch {
	case entry.Origin != nil:
		j.origin = *entry.Origin
	case entry.Launched != nil:
		j.launches[entry.Launched.Call], j.children[entry.Launched.Run] = *entry.Launched, true
	case entry.Approved:
		j.approved = true
	case entry.Retry:
		j.retries++
		for call, result := range j.results {
			if result.Failed {
				delete(j.results, call)
			}
		}
		for call, launch := range j.launches {
			launch.retry = true
			j.launches[call] = launch
		}
	}
}

func (j *journal) append(entry record) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(entry)
	if err == nil {
		_, err = j.file.Write(line.Bytes())
	}
	if err != nil {
		return fmt.Errorf("write the workflow's journal: %w", err)
	}
	j.apply(entry)
	// A child whose record is lost is found again by its key.
	j.unsynced = j.unsynced || entry.Launched == nil
	return nil
}

// sync comes before anything is done because of what the script was given.
func (j *journal) sync() error {
	if !j.unsynced {
		return nil
	}
	j.unsynced = false
	if err := j.file.Sync(); err != nil {
		return fmt.Errorf("write the workflow's journal: %w", err)
	}
	return nil
}
