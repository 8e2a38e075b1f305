package builtin_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/config"
)

// Each call of a bench is made by a new conversation, so these tests resume at every step.

func TestWriteReplacesOnlyWhatTheModelHasSeen(t *testing.T) {
	b := newBench(t)
	read, write := args{"path": "todo.md"}, args{"path": "todo.md", "content": "mine\n"}
	b.write("todo.md", "one\n")
	b.fails("write", write, "you have not read it")
	b.works("read", read)
	b.write("todo.md", "one\nthe user's\n")
	b.fails("write", write, "has changed since")
	b.works("edit", args{"path": "todo.md", "oldText": "one", "newText": "1"})
	b.fails("write", write, "has changed since")
	equal(t, "content", b.read("todo.md"), "1\nthe user's\n")

	b.must(os.Symlink("todo.md", b.path("link")))
	b.works("read", args{"path": b.path("link")})
	b.works("edit", args{"path": "todo.md", "oldText": "1", "newText": "one"})
	b.works("write", write)
	b.works("write", args{"path": "./todo.md", "content": "again\n"})

	// A fork has the same log, and its own copy of the files.
	b.spec.Launch.Cwd = t.TempDir()
	b.write("todo.md", "again\n")
	b.works("write", write)
}

func TestWriteNeedsEveryLineToHaveBeenShown(t *testing.T) {
	b := newBench(t)
	write := args{"path": "a", "content": "new"}
	b.write("a", "1\n2\n3\n")
	b.works("read", args{"path": "a", "limit": 1})
	b.works("read", args{"path": "a", "offset": 3})
	b.fails("write", write, "offset=2")
	b.works("read", args{"path": "a", "offset": 2})
	b.works("write", write)

	b.write("a", "x"+strings.Repeat("é", 20<<10))
	lacks(t, b.works("read", args{"path": "a"}), "not UTF-8")
	b.fails("write", write, "too long to be shown")
	b.write("a", "")
	b.works("write", write)
}

func TestAReadCountsFromTheNextReplyAndOutlastsACompaction(t *testing.T) {
	t.Parallel()
	write := scripted.Tool("write", args{"path": "a", "content": "new"})
	blind := together(scripted.Tool("read", args{"path": "a"}), write)
	r := newRun(t, config.OpenAIChat, summarizing(theSummary, blind, filling(bash("true")), write))
	r.write("a", "old")
	r.finish()
	contains(t, r.results()[1].Output, "in this same reply")
	contains(t, r.lastRequest().Text(), "THE SUMMARY")
	equal(t, "content", r.read("a"), "new")
}

func TestAFileThatIsNotUTF8IsNeverChanged(t *testing.T) {
	b := newBench(t)
	shiftJIS := "title\n" + strings.Repeat("plain\n", 3000) + "\x93\xfa\x96\x7b\n"
	b.write("sjis.txt", shiftJIS)
	contains(t, b.works("read", args{"path": "sjis.txt", "limit": 1}), "title", "not UTF-8")
	for name, content := range map[string]string{"sjis.txt": shiftJIS, "utf16.txt": "\xff\xfet\x00"} {
		b.write(name, content)
		b.fails("edit", args{"path": name, "oldText": "title", "newText": "題"}, "is unchanged", "UTF-")
		b.fails("write", args{"path": name, "content": "題"}, "is unchanged", "UTF-")
		equal(t, "content", b.read(name), content)
	}
}
