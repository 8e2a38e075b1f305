package grid_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

//nolint:gochecknoglobals // They are flags.
var (
	kills = flag.Int("kills", 24, "how many faults the crash test makes")
	seed  = flag.Uint64("seed", 1, "the seed of its choices")
)

// storm is a grid whose runs work on while their machines fail.
type storm struct {
	*world
	hosts  []*gridtest.Machine
	cables []*gridtest.Cable
	ids    []string
	// started gets a line for each tool that starts, on any host.
	started string
	tokens  atomic.Int64
	isOver  atomic.Bool

	mu sync.Mutex
	// steers has, for each text that was sent, its run and whether it was accepted.
	steers map[string]sentSteer
}

type sentSteer struct {
	run        string
	isAccepted bool
}

func TestCrashesLoseAndDoubleNoCommandToolCallOrEdit(t *testing.T) {
	needSlow(t)
	s := &storm{steers: map[string]sentSteer{}}
	s.world = newScriptedWorld(t, gridtest.Options{OnlyHub: true, Lease: 3 * time.Second}, s.reply)
	s.ctx = t.Context() // A soak takes as long as its kills do.
	s.started = filepath.Join(s.Desk.Home, "started")
	for _, name := range []string{"left", "middle", "right"} {
		host, cable := s.AddHostOnCable(name, 2)
		s.hosts, s.cables = append(s.hosts, host), append(s.cables, cable)
		s.ids = append(s.ids, s.launchOn("any"))
	}
	random := rand.New(rand.NewPCG(*seed, 19))
	for range *kills {
		var sending sync.WaitGroup
		for _, id := range s.ids {
			delay := time.Duration(random.IntN(400)) * time.Millisecond
			sending.Go(func() { s.steer(id, delay) })
		}
		<-time.After(time.Duration(random.IntN(400)) * time.Millisecond) // The moment of the fault is part of the choice.
		s.fault(random)
		sending.Wait()
		s.awaitProgress()
	}
	s.isOver.Store(true)
	for _, id := range s.ids {
		s.audit(id)
	}
	for line := range strings.Lines(read(s.started)) {
		if !s.isLogged(strings.TrimSpace(line)) {
			t.Errorf("%s has started, and no log has it", line)
		}
	}
}

func (s *storm) reply(scripted.Request) *scripted.Reply {
	if s.isOver.Load() {
		return &scripted.Reply{Text: "Done."}
	}
	return new(bash(fmt.Sprintf(`t=TOKEN-%d.; echo $t >> %q; sleep 0.2; echo $t >> work.txt`, s.tokens.Add(1), s.started)))
}

func (s *storm) steer(id string, delay time.Duration) {
	<-time.After(delay)
	text := fmt.Sprintf("STEER-%d.", s.tokens.Add(1))
	_, err := s.Desk.Fleet.Steer(s.ctx, id, text, "")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steers[text] = sentSteer{run: id, isAccepted: err == nil}
}

func (s *storm) fault(random *rand.Rand) {
	at := random.IntN(len(s.hosts))
	host, outage := s.hosts[at], time.Duration(random.IntN(5000))*time.Millisecond
	switch random.IntN(8) {
	case 0:
		host.Kill()
		<-time.After(outage)
		host.Serve(runtime.ServeSpec{})
	case 1:
		host.Kill("muster-grid")
		host.Serve(runtime.ServeSpec{})
	case 2:
		host.Kill("muster-runner")
	case 3:
		s.Hub.Kill()
		<-time.After(outage / 2)
		s.Hub.Serve(runtime.ServeSpec{})
	case 4:
		s.Desk.Kill("muster-grid")
	case 5:
		s.cables[at].Cut()
		<-time.After(outage)
		s.cables[at].Mend()
	case 6:
		host.Freeze()
		<-time.After(outage)
		host.Thaw()
	case 7:
		s.Hub.Freeze()
		<-time.After(outage)
		s.Hub.Thaw()
	}
}

func (s *storm) awaitProgress() {
	for _, id := range s.ids {
		calls := s.get(id).ToolCalls
		s.until(id, "it goes on", func(run artifacts.Run) bool { return run.ToolCalls > calls })
	}
}

func (s *storm) isLogged(token string) bool {
	for _, id := range s.ids {
		if strings.Contains(read(s.Desk.State, "grid", "runs", id, "events.jsonl"), `"subject":"t=`+token) {
			return true
		}
	}
	return false
}

func (s *storm) audit(id string) {
	s.ends(id, artifacts.Done)
	tokenOf := regexp.MustCompile(`TOKEN-[0-9]+\.`).FindString
	work, started := must(s.Desk.Fleet.Diff(s.ctx, id))(s.world).Text, read(s.started)
	starts, ends, receipts := map[string]int{}, map[string]int{}, map[string]int{}
	for i, event := range s.events(id) {
		switch {
		case event.Seq != int64(i+1):
			s.Fatalf("event %d of run %s has the number %d", i+1, id, event.Seq)
		case event.ToolStart != nil:
			starts[tokenOf(event.ToolStart.Subject)]++
		case event.ToolEnd != nil:
			token := tokenOf(event.ToolEnd.Subject)
			ends[token]++
			edits, runs := strings.Count(work, token), strings.Count(started, token)
			if edits > 1 || runs > 1 || !event.ToolEnd.Cut && !event.ToolEnd.Failed && (edits != 1 || runs != 1) {
				s.Errorf("%s of run %s has started %d times, and its edit is there %d times: %+v", token, id, runs, edits, event.ToolEnd)
			}
		case event.Receipt != nil && event.Receipt.Message != nil && event.Receipt.State != artifacts.ReceiptQueued:
			receipts[event.Receipt.Message.Text]++
		}
	}
	for token, count := range starts {
		if count != 1 || ends[token] != 1 {
			s.Errorf("%s of run %s has %d starts and %d ends", token, id, count, ends[token])
		}
	}
	for text, sent := range s.steers {
		if sent.run != id {
			continue
		}
		// One that was told to wait may have come only after the end, and have its refusal still on the way.
		if sent.isAccepted && receipts[text] == 0 {
			poll.Until(s, text+" has a receipt", func() bool { return strings.Contains(read(s.Desk.State, "grid", "runs", id, "events.jsonl"), text) })
		} else if receipts[text] > 1 {
			s.Errorf("%s has %d final receipts", text, receipts[text])
		}
	}
	s.Logf("run %s: %d tool calls, %d owners, %d steers", id, len(starts), len(s.owners(id)), len(s.get(id).Steers))
}
