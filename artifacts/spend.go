package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	spendDir = "spend"
	// treeSpendFile, in the directory of a run that has children, records the calls of its whole tree.
	treeSpendFile = "spend.jsonl"
)

// Spend is one model call in the record of spending, which outlives the run that made it.
type Spend struct {
	Format  int       `json:"format"`
	Time    time.Time `json:"time"`
	Run     string    `json:"run"`
	Project string    `json:"project"`
	Agent   string    `json:"agent"`
	Driver  string    `json:"driver"`
	CallUsage
}

// DayLedger is the file that records the calls of a moment's day in UTC. By local days, a runner that
// was started with another TZ would keep books of its own, and pass the daily limit.
func (s *Store) DayLedger(day time.Time) string {
	return filepath.Join(s.root, spendDir, day.UTC().Format(time.DateOnly)+".jsonl")
}

// TreeLedger is the file that records the spending of a run and its descendants.
func (s *Store) TreeLedger(id string) string { return filepath.Join(s.Dir(id), treeSpendFile) }

// AppendTo adds the call to a ledger whose folder exists.
func (spend Spend) AppendTo(ledger string) error {
	spend.Format = Format
	line, err := json.Marshal(spend)
	if err == nil {
		err = appendLine(ledger, line)
	}
	if err != nil {
		return WriteError("record the spending", err)
	}
	return nil
}

// RecordSpend appends a call to its day's ledger, and to those of the trees named.
func (s *Store) RecordSpend(spend Spend, trees []string) error {
	spend.Format = Format
	line, err := json.Marshal(spend)
	if err != nil {
		return err
	}
	// One ledger that fails must not keep the call out of the others.
	faults := []error{os.MkdirAll(filepath.Join(s.root, spendDir), dirMode)}
	faults = append(faults, appendLine(s.DayLedger(spend.Time), line))
	for _, id := range trees {
		err := appendLine(s.TreeLedger(id), line)
		if s.Has(id) {
			faults = append(faults, err)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return WriteError("record the spending", err)
	}
	return nil
}

// ReadLedger yields the calls of a ledger from offset on, and returns where it stopped.
func ReadLedger(path string, offset int64, yield func(Spend) bool) (int64, error) {
	file, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil
	} else if err != nil {
		return offset, fmt.Errorf("read the record of spending: %w", err)
	}
	defer file.Close()
	err = lines(file, offset, func(line []byte, next int64) bool {
		offset = next
		var spend Spend
		return json.Unmarshal(line, &spend) != nil || yield(spend)
	})
	return offset, err
}

// Spending yields the calls of the days from since on, oldest first for each machine. Those of the other machines of a grid come last.
func (s *Store) Spending(since time.Time) iter.Seq2[Spend, error] {
	return func(yield func(Spend, error) bool) {
		first := filepath.Base(s.DayLedger(since))
		if !readLedgers(filepath.Join(s.root, spendDir), first, yield) {
			return
		}
		mirrored := filepath.Join(s.root, "grid", spendDir)
		machines, _ := os.ReadDir(mirrored) // Outside a grid there is no such folder.
		for _, machine := range machines {
			if !readLedgers(filepath.Join(mirrored, machine.Name()), first, yield) {
				return
			}
		}
	}
}

// readLedgers yields the calls in a folder's ledgers, from the one named first on. It reports whether yield wants more.
func readLedgers(dir, first string, yield func(Spend, error) bool) bool {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		yield(Spend{}, fmt.Errorf("read the record of spending: %w", err))
		return false
	}
	more := true
	for _, entry := range entries {
		if entry.Name() < first || !strings.HasSuffix(entry.Name(), ".jsonl") {
			continue
		}
		_, err := ReadLedger(filepath.Join(dir, entry.Name()), 0, func(spend Spend) bool {
			more = yield(spend, nil)
			return more
		})
		if !more || err != nil && !yield(Spend{}, err) {
			return false
		}
	}
	return true
}
