package grid_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

const clusterServer = "nats-server"

// serveAsClusterServer makes this process a NATS server, if it was started as one.
func serveAsClusterServer() {
	if os.Args[0] != clusterServer {
		return
	}
	options, err := server.ProcessConfigFile(os.Args[1])
	var running *server.Server
	if err == nil {
		running, err = server.NewServer(options)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	running.Start()
	running.WaitForShutdown()
	os.Exit(0)
}

// cluster is three NATS servers, set up as the manual says.
type cluster struct {
	*world
	urls    string
	servers []*gridtest.Machine
}

func (w *world) freePorts(count int) (ports []int) {
	for range count {
		listener := must((&net.ListenConfig{}).Listen(w.ctx, "tcp", "127.0.0.1:0"))(w)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port) //nolint:forcetypeassert // It is TCP.
	}
	return ports
}

func (c *cluster) creds(user string) string { return filepath.Join(c.Desk.Home, user+".nk") }

func (c *cluster) newUser(name string) string {
	pair := must(nkeys.CreateUser())(c.world)
	c.Write(c.creds(name), string(must(pair.Seed())(c.world))+"\n")
	public := must(pair.PublicKey())(c.world)
	if name == "hub" {
		return fmt.Sprintf("{nkey: %s}", public)
	}
	return fmt.Sprintf(`{nkey: %s, permissions: {publish: "muster.*.from.%s.>", subscribe: "muster.*.to.%[2]s.>"}}`, public, name)
}

func newCluster(w *world, members ...string) *cluster {
	c := &cluster{world: w}
	users := []string{c.newUser("hub")}
	for _, name := range members {
		users = append(users, c.newUser(name))
	}
	ports := w.freePorts(6)
	var urls []string
	for i := range 3 {
		m := w.NewMachine(fmt.Sprint("server", i))
		w.Write(filepath.Join(m.Home, "nats.conf"), fmt.Sprintf(`server_name: %s
listen: 127.0.0.1:%d
jetstream: {store_dir: "%s", sync_interval: always, max_file_store: 1G}
cluster: {name: muster, listen: 127.0.0.1:%d, routes: [nats://127.0.0.1:%d, nats://127.0.0.1:%d, nats://127.0.0.1:%d]}
authorization: {users: [%s]}
`, m.Name, ports[i], m.Home, ports[3+i], ports[3], ports[4], ports[5], strings.Join(users, ",")))
		c.servers, urls = append(c.servers, m), append(urls, fmt.Sprint("nats://127.0.0.1:", ports[i]))
		c.start(m)
	}
	c.urls = strings.Join(urls, ",")
	for _, port := range ports[:3] {
		poll.Until(w, "a server listens", func() bool {
			conn, err := (&net.Dialer{}).DialContext(w.ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
			return err == nil && conn.Close() == nil
		})
	}
	return c
}

func (c *cluster) start(m *gridtest.Machine) {
	command := &exec.Cmd{Path: must(os.Executable())(c.world), Args: []string{clusterServer, filepath.Join(m.Home, "nats.conf")}, Env: m.Env, Stderr: os.Stderr}
	c.OK(command.Start())
	go command.Wait() //nolint:errcheck // It only reaps.
}

func TestNoRunMovesAndNoToolIsCutWhenTheLeadOrAServerIsLostUnderLoad(t *testing.T) {
	needSlow(t)
	var gate string
	w := newScriptedWorld(t, gridtest.Options{Empty: true}, func(request scripted.Request) *scripted.Reply {
		if _, err := os.Stat(gate); err == nil {
			return &scripted.Reply{Text: "Done."}
		}
		return new(bash(fmt.Sprintf("sleep 0.3; echo %d >> log.txt", len(request.Results()))))
	})
	gate = filepath.Join(w.Desk.Home, "gate")
	c := newCluster(w, "laptop", "left", "right")
	hubs := []*gridtest.Machine{w.Hub, w.NewMachine("standby")}
	var invitation string
	for _, hub := range hubs {
		invitation = hub.Serve(runtime.ServeSpec{Name: hub.Name, NATS: c.urls, Creds: c.creds("hub"), Slots: new(0), MaxStore: 256 << 20}).Invitation
	}
	must(w.Desk.Fleet.Grid().Join(w.ctx, runtime.JoinSpec{Invitation: invitation, Name: "laptop", Creds: c.creds("laptop")}))(w)
	var ids []string
	for _, name := range []string{"left", "right"} {
		w.NewMachine(name).Serve(runtime.ServeSpec{Invitation: w.Invite(name, false), Creds: c.creds(name), Slots: new(2)})
		ids = append(ids, w.launchOn("any"), w.launchOn("any"))
	}
	goOn := func(after string) {
		t.Helper()
		for _, id := range ids {
			calls := w.get(id).ToolCalls
			w.until(id, "it goes on after "+after, func(run artifacts.Run) bool { return run.ToolCalls > calls+2 })
		}
	}
	goOn("its launch")
	// The first hub thaws when the second has the lead, and must then write nothing.
	hubs[0].Signal(syscall.SIGSTOP)
	goOn("the leader hangs")
	hubs[0].Thaw()
	goOn("the old leader is back")
	hubs[1].Kill()
	goOn("the new leader is killed")
	c.servers[0].Kill()
	goOn("a server is killed")
	w.openGate()

	for _, id := range ids {
		run := w.ends(id, artifacts.Done)
		var want strings.Builder
		for i := range run.ToolCalls {
			fmt.Fprintf(&want, "+%d\n", i)
		}
		isCut := func(event artifacts.Event) bool { return event.ToolEnd != nil && event.ToolEnd.Cut }
		if owners := w.owners(id); len(owners) != 1 || slices.ContainsFunc(w.events(id), isCut) {
			t.Errorf("run %s had the owners %q, or a call that was cut", id, owners)
		} else if diff := must(w.Desk.Fleet.Diff(w.ctx, id))(w); !strings.HasSuffix(diff.Text, "@@\n"+want.String()) {
			t.Errorf("after %d calls, the work is %s", run.ToolCalls, diff.Text)
		}
	}
}
