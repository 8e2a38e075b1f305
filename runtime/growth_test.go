package runtime_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents/scripted"
)

// writesFiles is an agent whose task is a number. It writes so many files and the last one again, and then stays at work.
func writesFiles(request scripted.Request) scripted.Reply {
	var files int
	_, _ = fmt.Sscan(request.UserTexts()[0], &files) // The test gives a number.
	if len(request.Results()) > 0 {
		return holds("wrote them")
	}
	var reply scripted.Reply
	for i := range files + 1 {
		write := scripted.Tool("write", map[string]string{"path": fmt.Sprint(files, "/", min(i, files-1)), "content": fmt.Sprintln(i)})
		reply.Calls = append(reply.Calls, write.Calls...)
	}
	return reply
}

func TestARunReadsInProportionToTheFilesThatItWrites(t *testing.T) {
	if _, err := os.Stat("/proc/self/io"); err != nil {
		t.Skip("this system does not count the bytes that a process reads")
	}
	w := newWorld(t, writesFiles)
	bytesRead := func(files int) (count int) {
		id := w.start(fmt.Sprint(files))
		w.eventually("the files are written", func() bool { return strings.Contains(w.get(id).Activity, "wrote them") })
		run := w.get(id)
		equal(t, "the files that are counted", run.Work.Files, files)
		_, err := fmt.Sscanf(w.read(fmt.Sprintf("/proc/%d/io", run.PID)), "rchar: %d", &count)
		w.must(err)
		return count
	}
	if few, many := bytesRead(30), bytesRead(300); many > 12*few {
		t.Errorf("it read %d bytes for 30 files, and %d for 300", few, many)
	}
}
