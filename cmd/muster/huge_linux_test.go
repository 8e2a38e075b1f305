package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/testdata/poll"
)

// stillOpens shows that the transcript of a run that is done can be read, and is of a size to read.
func (s *site) stillOpens(id, answer string) {
	s.Helper()
	s.contains(s.muster("wait", id), answer)
	s.is(id, artifacts.Done)
	s.contains(s.muster("log", id), answer)
	if size := len(s.events(id)); size > 1<<20 {
		s.Errorf("the log has %d bytes", size)
	}
	s.openDashboard(id).see("1 done", answer)
}

func TestAHugeLineFromACommandTakesBoundedMemory(t *testing.T) {
	t.Parallel()
	const size = 50_000_000
	begin, finish := make(chan struct{}), make(chan struct{})
	s := newSite(t, func(request scripted.Request) scripted.Reply {
		if len(request.Results()) > 0 {
			return scripted.Reply{Text: "That was long.", Hold: finish}
		}
		reply := bash(fmt.Sprintf(`head -c %d /dev/zero | tr '\0' x; printf END`, size))
		reply.Hold = begin
		return reply
	})
	id := s.muster("run", "worker", "Print it")
	s.sent("Print it")
	before := s.peakMemory(s.runner(id))
	close(begin)
	result := s.sent("xEND").Last().Text
	if grown := s.peakMemory(s.runner(id)) - before; grown > 32 {
		t.Errorf("the runner grew by %d MiB", grown)
	}
	close(finish)

	place := regexp.MustCompile(`The whole output is in (.*?)\]`).FindStringSubmatch(result)
	if len(result) > 64<<10 || place == nil {
		t.Fatalf("the model got %d bytes, and this place for the rest: %q", len(result), place)
	}
	rest, err := os.Stat(place[1])
	s.must(err)
	if rest.Size() != size+int64(len("END")) {
		t.Errorf("%d bytes were kept", rest.Size())
	}
	s.stillOpens(id, "That was long.")
}

// floodingClaude speaks the least of Claude Code's protocol. It halts before and after its flood, until
// the test lets it go on.
const floodingClaude = `#!/bin/sh
[ "$1" = --version ] && exec echo '2.1.358 (Claude Code)'
halt() { echo "$1" >stage; until [ -e "$1.seen" ]; do sleep 0.05; done; }
read -r line
echo '{"type":"control_response","response":{"subtype":"success","request_id":"initialize"}}'
read -r line
case $line in *get_usage*) read -r line;; esac
uuid=${line#*'"uuid":"'}
echo '{"type":"command_lifecycle","command_uuid":"'"${uuid%%'"'*}"'","state":"started"}'
echo '{"type":"system","subtype":"status","status":"requesting"}'
echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"call","name":"Bash","input":{"command":"cat big"}}]}}'
halt before
printf '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"call","content":"'
head -c 12582912 /dev/zero | tr '\0' x
echo '"}]}}'
head -c 500000000 /dev/zero >&2
halt after
echo '{"type":"system","subtype":"status","status":"requesting"}'
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"That was loud."}]}}'
echo '{"type":"result","terminal_reason":"completed"}'
cat >/dev/null
`

func TestAHugeEventAndAFloodFromACLITakeBoundedMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.write(filepath.Join(s.bin, "claude"), floodingClaude)
	id := s.muster("run", "worker", "Print it", "--driver", "claude")
	poll.Until(s, "the CLI is ready", func() bool { return s.read("stage") == "before\n" })
	before := s.peakMemory(s.runner(id))
	s.write(s.inProject("before.seen"), "")
	poll.Until(s, "the flood is over, and its result recorded", func() bool {
		return s.read("stage") == "after\n" && strings.Contains(s.events(id), `"tool_end"`)
	})
	// The race detector triples what the event takes. The flood alone is more than this.
	if grown := s.peakMemory(s.runner(id)) - before; grown > 400 {
		t.Errorf("the runner grew by %d MiB", grown)
	}
	s.write(s.inProject("after.seen"), "")
	s.stillOpens(id, "That was loud.")
}
