package gridfile

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper/entry"
)

// Seat is the state folder that a host makes for one run which it was granted, and for the children that stay with that.
type Seat struct{ State string }

// The names in a seat, and in the directories of its runs.
const (
	// leaseLink leads to the file of the host's lease, if the runs need one. Without that file, they must not work.
	leaseLink = "lease"
	// leasedMark is there if they need one.
	leasedMark = "leased"
	// GrowthPipe is a FIFO that gets a line with a run's id when its log has grown, with a ! in front if it was synced.
	GrowthPipe = "growth"
	// AckedFile says how much of a run's log the hub has.
	AckedFile = "acked"
)

// Path names a file in the seat.
func (s Seat) Path(names ...string) string {
	return filepath.Join(append([]string{s.State}, names...)...)
}

// Exists reports whether the state folder is a seat.
func (s Seat) Exists() bool {
	_, err := os.Stat(s.Path(config.SentFile))
	return err == nil
}

// Lease returns the path of the lease that the seat's runs work under, or "" if they need none.
func (s Seat) Lease() string {
	if _, err := os.Stat(s.Path(leasedMark)); err != nil {
		return ""
	}
	return s.Path(leaseLink)
}

// PutUnder has the runs that start from now on work under the lease in a file, or with "" under none.
func (s Seat) PutUnder(lease string) error {
	s.Revoke()
	if lease == "" {
		return os.RemoveAll(s.Path(leasedMark))
	} else if err := os.WriteFile(s.Path(leasedMark), nil, 0o600); err != nil {
		return err
	}
	return os.Symlink(lease, s.Path(leaseLink))
}

// Revoke takes the lease from the seat's runs, whose keepers then end them.
func (s Seat) Revoke() {
	_ = os.Remove(s.Path(leaseLink)) // There may be none.
}

// IsRevoked reports whether the seat's runs need a lease, and have none.
func (s Seat) IsRevoked() bool {
	_, err := os.Lstat(s.Path(leaseLink))
	return err != nil && s.Lease() != ""
}

// Announce tells the host that a log has grown. One that does not hear of it looks by itself soon after.
func (s Seat) Announce(id string, synced bool) {
	if synced {
		id = "!" + id
	}
	if pipe, err := syscall.Open(s.Path(GrowthPipe), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0); err == nil {
		_, _ = syscall.Write(pipe, []byte(id+"\n"))
		_ = syscall.Close(pipe)
	}
}

// AwaitAck waits until the hub has a run's log up to offset. It reports false once the lease has lapsed.
func (s Seat) AwaitAck(id string, offset int64) bool {
	for pause := 100 * time.Microsecond; ; pause = min(pause+pause/4, 50*time.Millisecond) {
		acked := Acked(s.Path("runs", id))
		// The lease is looked at last, since the machine may have been frozen after the hub answered.
		if entry.LeaseLeft(s.Path(leaseLink)) <= 0 {
			return false
		} else if acked >= offset {
			return true
		}
		time.Sleep(pause)
	}
}

// Acked is how much of the log in a run's directory the hub is known to have.
func Acked(dir string) int64 {
	data, _ := os.ReadFile(filepath.Join(dir, AckedFile)) // A file that is missing or half written gives less, which is safe.
	offset, _ := strconv.ParseInt(string(data), 10, 64)
	return offset
}

// NoteAcked records how much of the log in a run's directory the hub has.
func NoteAcked(dir string, offset int64) error {
	return os.WriteFile(filepath.Join(dir, AckedFile), strconv.AppendInt(nil, offset, 10), 0o600)
}
