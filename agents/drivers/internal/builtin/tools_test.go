package builtin_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/testdata/poll"
)

// bench is a run whose model makes the calls that the test gives it.
type bench struct {
	*run
	next chan scripted.Reply
}

func newBench(t *testing.T) bench {
	t.Parallel()
	next := make(chan scripted.Reply, 1)
	return bench{next: next, run: newRun(t, config.OpenAIChat, func(scripted.Request) scripted.Reply {
		select {
		case reply := <-next:
			return reply
		default:
			return scripted.Reply{Text: "Done."}
		}
	})}
}

func (b bench) call(tool string, with args) artifacts.ToolResult {
	b.t.Helper()
	b.next <- scripted.Tool(tool, with)
	b.finish()
	results := b.results()
	return results[len(results)-1]
}

func (b bench) works(tool string, with args) string {
	b.t.Helper()
	result := b.call(tool, with)
	if result.Failed {
		b.t.Errorf("%s %v failed: %s", tool, with, result.Output)
	}
	return result.Output
}

func (b bench) fails(tool string, with args, saying ...string) {
	b.t.Helper()
	result := b.call(tool, with)
	if !result.Failed {
		b.t.Errorf("%s %v did not fail: %s", tool, with, result.Output)
	}
	contains(b.t, result.Output, saying...)
}

func TestBashReportsBothOutputsAndTheStatus(t *testing.T) {
	b := newBench(t)
	result := b.call("bash", args{"command": "echo out; echo err >&2; cat; exit 3"})
	equal(t, "output", result.Output, "out\nerr\n\nexit status 3")
	equal(t, "note", result.Note, "exit 3")
	equal(t, "failed", result.Failed, true)
	equal(t, "long command", b.works("bash", args{"command": "#" + strings.Repeat("x", 200_000) + "\necho ran"}), "ran\n")
	b.fails("bash", args{"command": " "}, "empty")
}

func TestCommandsSeeNoKeyUnlessItIsPassed(t *testing.T) {
	b := newBench(t)
	b.spec.Env = b.spec.Env.With("OPENAI_API_KEY", "another-key").With("PLAIN", "kept")
	env := b.works("bash", args{"command": "env"})
	lacks(t, env, testKey, "another-key")
	contains(t, env, "PLAIN=kept")
	b.spec.Settings.PassEnv = []string{"OPENAI_API_KEY"}
	equal(t, "keys", b.works("bash", args{"command": "echo $TEST_KEY$OPENAI_API_KEY"}), "another-key\n")
}

func TestBashTimeouts(t *testing.T) {
	b := newBench(t)
	b.fails("bash", args{"command": "sleep 600", "timeout": 0.05}, "timed out after 50ms")
	b.spec.Settings.Limits.BashTimeout = time.Millisecond
	b.fails("bash", args{"command": "sleep 600"}, "timed out after 1ms")
	b.works("bash", args{"command": "sleep 0.05", "timeout": 1e300})
}

func TestBackgroundServerOutlivesItsCall(t *testing.T) {
	b := newBench(t)
	// It writes more than a pipe holds, after the call and its conversation have ended.
	server := "(until [ -e go ]; do sleep 0.01; done; head -c 3000000 /dev/zero && echo alive > state; sleep 600) & echo started"
	equal(t, "output", b.works("bash", args{"command": server}), "started\n")
	b.write("go", "")
	poll.Until(t, "the run is as the test expects", func() bool { return b.read("state") == "alive\n" })
}

func TestFloodInTheBackgroundDoesNotHoldTheCall(t *testing.T) {
	b := newBench(t)
	b.works("bash", args{"command": "yes &"})
}

func TestHugeOutputIsBounded(t *testing.T) {
	b := newBench(t)
	for i, test := range []struct {
		size, saved int64
		says        string
	}{{50_000_000, 50_000_008, "The whole output is in "}, {70_000_000, 64 << 20, "bytes of the output are in "}} {
		output := b.works("bash", args{"command": fmt.Sprintf(`printf HEAD; head -c %d /dev/zero | tr '\0' x; printf TAIL`, test.size)})
		if len(output) > 33<<10 || !strings.HasPrefix(output, "HEADx") || !strings.HasSuffix(output, "xTAIL") {
			t.Fatalf("output %d has %d bytes, or lacks its head or tail", i, len(output))
		}
		_, path, _ := strings.Cut(output, test.says)
		path, _, _ = strings.Cut(path, "]")
		info, err := os.Stat(path)
		b.must(err)
		equal(t, "saved", info.Size(), test.saved)
		equal(t, "mode", info.Mode(), 0o600)
		contains(t, path, b.spec.Dir)
	}
}

func TestRead(t *testing.T) {
	b := newBench(t)
	b.write("dos.txt", "\uFEFFone\r\ntwo\r\nthree")
	equal(t, "whole", b.works("read", args{"path": "dos.txt"}), "one\ntwo\nthree")
	equal(t, "page", b.works("read", args{"path": b.path("dos.txt"), "offset": 2, "limit": 1}), "two\n\n[Lines 2-2. There is more: go on with offset=3.]")
	b.fails("read", args{"path": "dos.txt", "offset": 9}, "has 3 lines")
	b.write("empty", "")
	equal(t, "empty", b.works("read", args{"path": "empty"}), "(the file is empty)")
	b.write("wide", strings.Repeat(strings.Repeat("x", 100_000)+"\n", 9))
	contains(t, b.works("read", args{"path": "wide"}), "more bytes on this line", "offset=3")

	b.write("binary", "a\x00b")
	b.must(syscall.Mkfifo(b.path("fifo"), 0o600))
	for path, reason := range map[string]string{
		"binary": "binary", "fifo": "not a regular file", os.DevNull: "not a regular file", ".": "is a folder", "gone": "does not exist", "~/a": "not expanded",
	} {
		b.fails("read", args{"path": path}, reason)
	}
	b.fails("write", args{"path": "fifo", "content": ""}, "not a regular file")
	b.fails("ls", args{"path": "fifo"}, "not a directory")
}

func TestEditKeepsWhatItDoesNotChange(t *testing.T) {
	b := newBench(t)
	b.write("real/run.sh", "\uFEFFone\r\ntwo\r\ncafé\n")
	b.must(os.Chmod(b.path("real/run.sh"), 0o751))
	b.must(os.Symlink("real/run.sh", b.path("link")))
	b.works("edit", args{"path": "link", "oldText": "one\ntwo", "newText": "1\n$1\n2"})

	equal(t, "content", b.read("real/run.sh"), "\uFEFF1\r\n$1\r\n2\r\ncafé\n")
	info, err := os.Stat(b.path("real/run.sh"))
	b.must(err)
	equal(t, "mode", info.Mode(), 0o751)
	equal(t, "folder", b.works("ls", args{}), ".git/\nlink -> real/run.sh\nreal/\n")
	equal(t, "files beside it", b.works("ls", args{"path": "real"}), "run.sh\n")
}

func TestEditExplainsAMiss(t *testing.T) {
	b := newBench(t)
	const content = "func a() {\n\treturn 1\n}\n\treturn 1\naaa\n"
	b.write("a.go", content)
	for oldText, hint := range map[string]string{
		"return 1":                 "lines 2, 4",
		"aa":                       "more than one place",
		"func a() {\n    return 1": "only in whitespace. From line 1 the file has:\nfunc a() {\n\treturn 1",
		"func a() {\n\treturn 2":   "the rest differs",
		"nothing like it":          "read the file again",
		"":                         "oldText is empty",
		"new":                      "are the same",
	} {
		b.fails("edit", args{"path": "a.go", "oldText": oldText, "newText": "new"}, hint)
	}
	b.fails("edit", args{"path": "a.go", "oldText": "aaa"}, `"newText" is missing`)
	equal(t, "content", b.read("a.go"), content)
}

func TestWrite(t *testing.T) {
	b := newBench(t)
	result := b.call("write", args{"path": "new/deep/a.txt", "content": "one\ntwo\n"})
	equal(t, "output", result.Output, "Created new/deep/a.txt (+2 −0).")
	equal(t, "content", b.read("new/deep/a.txt"), "one\ntwo\n")

	b.write("dos.txt", "\uFEFFone\r\n")
	b.works("read", args{"path": "dos.txt"})
	equal(t, "note", b.call("write", args{"path": "dos.txt", "content": "one\ntwo\n"}).Note, "+1 −0")
	b.fails("write", args{"path": "dos.txt"}, `"content" is missing`)
	equal(t, "content", b.read("dos.txt"), "\uFEFFone\r\ntwo\r\n")

	outside := filepath.Join(t.TempDir(), "new")
	b.must(os.Symlink(outside, b.path("dangling")))
	b.fails("write", args{"path": "dangling", "content": "x"}, "is a link to "+outside)
	b.fails("write", args{"path": "new", "content": "x"}, "not a regular file")
}

func TestSearchSkipsIgnoredAndBinaryFiles(t *testing.T) {
	b := newBench(t)
	b.write(".gitignore", "build/\n*.log\n")
	for _, name := range []string{"a.go", "src/b.go", "src/c.txt", "src/d.log", "build/e.go", ".git/f.go"} {
		b.write(name, "first\r\nthe needle\r\n")
	}
	b.write("binary.go", "\x00the needle\n")
	b.must(syscall.Mkfifo(b.path("src/fifo"), 0o600))
	b.must(os.Symlink("..", b.path("src/loop")))

	equal(t, "grep", b.works("grep", args{"pattern": "^the n.*e$"}), "a.go:2:the needle\nsrc/b.go:2:the needle\nsrc/c.txt:2:the needle\n")
	equal(t, "grep with a glob", b.works("grep", args{"pattern": "needle", "path": "src", "glob": "!*.go"}), "src/c.txt:2:the needle\n")
	equal(t, "grep of an ignored file by name", b.works("grep", args{"pattern": "first", "path": "src/d.log"}), "src/d.log:1:first\n")
	equal(t, "no match", b.works("grep", args{"pattern": "absent"}), "No matches.\n")
	equal(t, "find", b.works("find", args{"pattern": "*.go"}), "a.go\nbinary.go\nsrc/b.go\n")
	equal(t, "find with a path", b.works("find", args{"pattern": "./src/**/*.{txt,log}"}), "src/c.txt\n")
	b.fails("grep", args{"pattern": "a("}, "backslash")
	b.fails("find", args{"pattern": "[a"}, "not a valid glob")
	b.fails("find", args{"pattern": "*", "path": "gone"}, "no such file")

	b.write("many", strings.Repeat("hay\n", 5000)+strings.Repeat("x", 9000)+"far"+strings.Repeat("x", 9000))
	contains(t, b.works("grep", args{"pattern": "hay"}), "Stopped after 1000")
	if line := b.works("grep", args{"pattern": "far"}); len(line) > 400 || !strings.Contains(line, "xfarx") {
		t.Errorf("got %.500q, want the part around the match", line)
	}
}

func TestAgentsToolTimeoutSparesAQuestion(t *testing.T) {
	b := newBench(t)
	b.spec.Launch.Agent.ToolTimeout = time.Millisecond
	b.fails("bash", args{"command": "sleep 600", "timeout": 900}, "timed out after 1ms")
	b.ask = func(ctx context.Context, _ agents.Question) (string, error) {
		end, _ := ctx.Deadline()
		return fmt.Sprint(time.Until(end) > time.Second), nil
	}
	equal(t, "it has time to wait", b.works("contact_supervisor", args{"reason": "need_decision", "message": "Well?"}), "true")
}

func TestArgumentInAnotherCaseIsRefused(t *testing.T) {
	r := newRun(t, config.OpenAIChat, inOrder(scripted.Tool("grep", args{"pattern": "x", "Path": "secrets"})))
	r.write("secrets/key", "x")
	r.finish()
	contains(t, r.lastRequest().Results()[0], `write the argument "Path" as "path"`)
}
