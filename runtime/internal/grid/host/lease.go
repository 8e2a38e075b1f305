package host

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

const (
	// killsTake is how long the keepers are given to notice that a lease has lapsed, before the hub is told that they have.
	killsTake = 400 * time.Millisecond
	// lastMoment is the end of a lease in which it is not extended, since a keeper may read it first.
	lastMoment = 50 * time.Millisecond
	// longestLease is more than any hub gives. A lease that seems longer is from before the machine was restarted.
	longestLease = 10 * time.Minute
)

// lease is a file that says until when this host's runs may work. One that has lapsed is never extended: the next has
// a higher term, and each run needs a new grant under that.
type lease struct {
	dir string

	mu   sync.Mutex
	term int64
	// end is by the machine's uptime, and 0 until the hub has first answered for this term.
	end time.Duration
}

// openLease goes on with the lease of the process that served before, if that still holds.
func openLease(dir string) *lease {
	l := &lease{dir: dir}
	entries, _ := os.ReadDir(dir) // With none, a new term begins.
	for _, file := range entries {
		term, _ := strconv.ParseInt(file.Name(), 10, 64) // A draft has no number.
		l.term = max(l.term, term)
	}
	if left := entry.LeaseLeft(l.path(l.term)); left > 0 && left < longestLease && isSinceBoot(l.path(l.term)) {
		l.end = entry.Uptime() + left
	} else {
		l.nextTerm()
	}
	return l
}

func isSinceBoot(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < entry.Uptime()
}

func (l *lease) path(term int64) string { return filepath.Join(l.dir, strconv.FormatInt(term, 10)) }

// nextTerm goes by the date too, so that it is higher even if the folder was lost.
func (l *lease) nextTerm() {
	entries, _ := os.ReadDir(l.dir) // One that stays has lapsed.
	for _, file := range entries {
		_ = os.Remove(filepath.Join(l.dir, file.Name()))
	}
	l.term, l.end = max(l.term+1, time.Now().UnixMilli()), 0
	_ = gridfile.Replace(l.path(l.term), nil) // The first renewal tells of a fault.
}

// begin returns the term to renew.
func (l *lease) begin(ctx context.Context) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.end != 0 && entry.Uptime() > l.end-lastMoment {
		l.nextTerm()
		wait.Sleep(ctx, killsTake)
	}
	return l.term
}

// extend takes in the hub's answer to a renewal.
func (l *lease) extend(term int64, end time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if term != l.term || l.end != 0 && entry.Uptime() > l.end-lastMoment {
		return nil
	}
	if err := gridfile.Replace(l.path(term), strconv.AppendInt(nil, int64(end), 10)); err != nil {
		return err
	}
	l.end = end
	return nil
}

func (l *lease) holds(term int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.term == term && entry.Uptime() < l.end
}

// await reports whether the lease holds under a term. A grant may come just before the answer to that term's first renewal.
func (l *lease) await(ctx context.Context, term int64) bool {
	for {
		l.mu.Lock()
		isCurrent, end := l.term == term, l.end
		l.mu.Unlock()
		if !isCurrent || end != 0 {
			return l.holds(term)
		} else if !wait.Sleep(ctx, 5*time.Millisecond) {
			return false
		}
	}
}
