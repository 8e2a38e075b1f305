package grid_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/fleettest"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

// The two ends of the only wire in a test's network. They are in a range that is kept for documents.
const nearAddress, farAddress = "192.0.2.1", "192.0.2.2"

// isInOwnNetwork reports whether the test is in a network namespace of its own. If not, it has run it again in one.
func isInOwnNetwork(t *testing.T) bool {
	return fleettest.Namespace{Kind: "net", Command: func(argv []string) *exec.Cmd {
		options := []string{"--net"}
		if os.Geteuid() != 0 {
			options = append(options, "--map-root-user")
		}
		cmd := exec.CommandContext(t.Context(), "unshare", slices.Concat(options, argv, []string{"-slow"})...)
		cmd.Env = append(os.Environ(), "MUSTER_TEST_BINARY="+filepath.Join(gridtest.Binaries(t), "muster"))
		return cmd
	}}.Enter(t)
}

// farNetwork is a second namespace, at the other end of the wire.
type farNetwork struct {
	*world
	pid string
}

func (w *world) newFarNetwork() farNetwork {
	holder := exec.CommandContext(w.ctx, "unshare", "--net", "sleep", "infinity")
	w.OK(holder.Start())
	w.Cleanup(func() { _, _ = holder.Process.Kill(), holder.Wait() }) // It ends only by a signal.
	far := farNetwork{w, strconv.Itoa(holder.Process.Pid)}
	poll.Until(w, "the namespace is there", func() bool { return read("/proc", far.pid, "comm") == "sleep\n" })
	w.shell(fmt.Sprintf(`ip link add name near type veth peer name far netns %s &&
		ip address add %s/24 dev near && ip link set near up`, far.pid, nearAddress))
	w.shell(fmt.Sprintf(`nsenter --target %s --net sh -c 'ip link set lo up && ip address add %s/24 dev far && ip link set far up'`, far.pid, farAddress))
	return far
}

func (w *world) shell(script string) {
	w.Helper()
	if output, err := exec.CommandContext(w.ctx, "sh", "-c", script).CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// addHost makes a host there, which reaches the model over the wire too.
func (far farNetwork) addHost(name string) *gridtest.Machine {
	m := far.NewMachine(name)
	model := strings.TrimPrefix(far.Model.URL(), "http://")
	settings := filepath.Join(m.State, "config.yaml")
	far.Write(settings, strings.ReplaceAll(read(settings), model, far.NewCable(nearAddress, model).Address))
	serve := m.Command("serve", far.Invite(name, false), "--slots", "2")
	entered := exec.CommandContext(far.ctx, "nsenter", append([]string{"--target", far.pid, "--net"}, serve.Args...)...)
	entered.Dir, entered.Env = serve.Dir, serve.Env
	if output, err := entered.CombinedOutput(); err != nil {
		far.Fatalf("serve: %v\n%s", err, output)
	}
	return m
}

// A cable only holds bytes back. Here the kernel drops the packets, and neither end is told.
func TestAHostInAnotherNetworkEndsItsToolWhenTheWireIsPulled(t *testing.T) {
	needSlow(t)
	if !isInOwnNetwork(t) {
		return
	}
	if output, err := exec.CommandContext(t.Context(), "ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	p := &pair{world: newWorld(t, gridtest.Options{Empty: true, Lease: lease})}
	p.beats = filepath.Join(p.Desk.Home, "beats")
	far := p.newFarNetwork()
	served := p.Hub.Serve(runtime.ServeSpec{Name: "box", Listen: nearAddress + ":0", Slots: new(0)})
	must(p.Desk.Fleet.Grid().Join(p.ctx, runtime.JoinSpec{Invitation: served.Invitation, Name: "laptop"}))(p.world)
	p.first = far.addHost("first")
	p.begin()
	p.next().bash(p.beat())
	p.awaitBeat()

	wire := "nsenter --target " + far.pid + " --net ip link set far "
	p.shell(wire + "down")
	p.until(p.id, "its row says how old it is", func(run artifacts.Run) bool { return !run.Remote.Heard.IsZero() })
	p.goesOnElsewhere(func() { p.shell(wire + "up") })
	p.awaitIdle(p.first)
	p.hadNoOverlap()
	p.finish(p.launchOn("first"), "true")
}
