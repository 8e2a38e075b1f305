package gridtest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

// Processes returns those that were started from the machine, as their MUSTER_HOME shows, and whose command line begins with prefix.
func (m *Machine) Processes(prefix ...string) (pids []int) {
	entries, _ := os.ReadDir("/proc") // The test was skipped if there is none.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		env, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "environ")) // One that has ended has none.
		if err != nil || !bytes.Contains(append([]byte{0}, env...), []byte("\x00MUSTER_HOME="+m.State+"\x00")) {
			continue
		}
		line, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
		if args := strings.Split(string(line), "\x00"); len(args) >= len(prefix) && slices.Equal(args[:len(prefix)], prefix) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (m *Machine) logProcesses() {
	for _, pid := range m.Processes() {
		line, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "cmdline")) // It may have just ended.
		m.grid.Logf("%s still runs %d: %.40s", m.Name, pid, bytes.ReplaceAll(line, []byte{0}, []byte{' '}))
	}
}

// Signal sends a signal to the machine's processes whose command line begins with prefix.
func (m *Machine) Signal(signal syscall.Signal, prefix ...string) {
	for _, pid := range m.Processes(prefix...) {
		_ = syscall.Kill(pid, signal) // It may have just ended.
	}
}

// Freeze stops every process of the machine, as a pause of the whole would.
func (m *Machine) Freeze() {
	for stopped := []int{}; !slices.Equal(stopped, m.Processes()); {
		stopped = m.Processes()
		m.Signal(syscall.SIGSTOP)
	}
}

// Thaw undoes Freeze.
func (m *Machine) Thaw() { m.Signal(syscall.SIGCONT) }

// Kill ends the machine's processes whose command line begins with prefix. With none, it ends all at once, as a power cut does.
func (m *Machine) Kill(prefix ...string) {
	if len(prefix) == 0 {
		m.Freeze()
	}
	doomed := m.Processes(prefix...)
	poll.Until(m.grid, "the processes of "+m.Name+" have ended", func() bool {
		if len(prefix) == 0 {
			doomed = m.Processes()
		}
		for _, pid := range doomed {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
		}
		doomed = slices.DeleteFunc(doomed, hasEnded)
		return len(doomed) == 0
	})
}

// hasEnded reports whether all threads of a process are gone, so that its files are closed.
func hasEnded(pid int) bool {
	threads, _ := os.ReadDir(filepath.Join("/proc", strconv.Itoa(pid), "task")) // One that is gone has none.
	stat, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "stat"))
	return len(threads) == 0 || len(threads) == 1 && bytes.Contains(stat, []byte(") Z "))
}

// Cable is a machine's way to the hub, on loopback.
type Cable struct {
	Address string
	isCut   atomic.Bool
	// passed counts the bytes that have gone to the hub, and cutAfter, unless 0, is how many may.
	passed, cutAfter atomic.Int64
}

// Cut holds back all that is sent, either way, as a partition does. Nothing is closed.
func (c *Cable) Cut() { c.isCut.Store(true) }

// CutAfter cuts the cable once so many more bytes have gone to the hub.
func (c *Cable) CutAfter(count int64) { c.cutAfter.Store(c.passed.Load() + count) }

// IsCut reports whether the cable holds things back.
func (c *Cable) IsCut() bool { return c.isCut.Load() }

// Mend lets through what was held back, if its sender still waits.
func (c *Cable) Mend() {
	c.cutAfter.Store(0)
	c.isCut.Store(false)
}

// NewCable returns a cable that leads from an IP address to an address with a port.
func (g *Grid) NewCable(from, to string) *Cable {
	listener, err := net.Listen("tcp", from+":0") //nolint:noctx // It returns at once.
	g.OK(err)
	cable := &Cable{Address: listener.Addr().String()}
	var copying sync.WaitGroup
	over := make(chan struct{})
	g.Cleanup(func() {
		close(over)
		_ = listener.Close() // Nothing was written to it.
		copying.Wait()
	})
	copying.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", to) //nolint:noctx // On loopback it returns at once.
			if err != nil {
				_ = near.Close() // Its member tries again.
				continue
			}
			copying.Go(func() { cable.pass(near, far, true, over) })
			copying.Go(func() { cable.pass(far, near, false, over) })
		}
	})
	return cable
}

func (c *Cable) pass(from, to net.Conn, isToHub bool, over <-chan struct{}) {
	defer to.Close()
	for buffer := make([]byte, 16<<10); ; {
		_ = from.SetReadDeadline(time.Now().Add(100 * time.Millisecond)) // The read tells of a fault.
		count, err := from.Read(buffer)
		if most := c.cutAfter.Load(); isToHub && c.passed.Add(int64(count)) > most && most > 0 {
			c.Cut()
		}
		for isOver := false; ; time.Sleep(5 * time.Millisecond) {
			select {
			case <-over:
				isOver = true
			default:
			}
			if isOver {
				return
			} else if !c.IsCut() {
				break
			}
		}
		if _, writeErr := to.Write(buffer[:count]); writeErr != nil || err != nil && !os.IsTimeout(err) {
			return
		}
	}
}

// Invitation is one, as far as a test changes it.
type Invitation struct {
	Addresses   []string `json:"a"`
	Certificate []byte   `json:"c,omitempty"`
	Seed        string   `json:"k"`
	Name        string   `json:"n,omitempty"`
	Host        bool     `json:"h,omitempty"`
}

// Rewrite returns an invitation with a change.
func (g *Grid) Rewrite(text string, change func(*Invitation)) string {
	var invitation Invitation
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, "muster1-"))
	g.OK(err)
	g.OK(json.Unmarshal(data, &invitation))
	change(&invitation)
	data, err = json.Marshal(invitation)
	g.OK(err)
	return "muster1-" + base64.RawURLEncoding.EncodeToString(data)
}

// AddHostOnCable is AddHost for one that can be cut off.
func (g *Grid) AddHostOnCable(name string, slots int, labels ...string) (*Machine, *Cable) {
	g.Helper()
	var cable *Cable
	invitation := g.Rewrite(g.Invite(name, false), func(invitation *Invitation) {
		cable = g.NewCable("127.0.0.1", invitation.Addresses[0])
		invitation.Addresses = []string{cable.Address}
	})
	m := g.NewMachine(name)
	m.Serve(runtime.ServeSpec{Invitation: invitation, Slots: &slots, Labels: labels})
	return m, cable
}
