package runtime_test

import (
	"fmt"
	"os"
	goruntime "runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

func TestEachWorktreeHasPortsOfItsOwn(t *testing.T) {
	c := newCheckout(t)
	const note = "echo $PORT $MUSTER_RUN >> port"
	one, other := c.does(note, gatedBy(note)), c.does(note)
	c.goesOn(one.ID, note)
	portOf := func(run artifacts.Run, times int) int {
		noted := c.read(run.Worktree.Path + "/port")
		port, err := strconv.Atoi(strings.Fields(noted)[0])
		c.must(err)
		equal(t, "what was noted", noted, strings.Repeat(fmt.Sprintln(port, run.ID), times))
		return port
	}
	first, second := portOf(one, 4), portOf(other, 1)
	if max(first-second, second-first) < 10 {
		t.Fatalf("the ports %d and %d are too near", first, second)
	}
	contains(t, c.lastRequest().Text(), "$PORT")
}

func TestTheTranscriptTellsOfAServerThatEndsWithItsRun(t *testing.T) {
	if goruntime.GOOS != "linux" {
		t.Skip("only Linux lists the ports of a process")
	}
	c := newCheckout(t)
	run := c.does("touch new; " + probe("serve $PORT a.txt") + " >/dev/null 2>&1 & until curl -s localhost:$PORT; do sleep 0.05; done")
	contains(t, c.notices(run.ID), "has ended with the run", "muster preview "+run.ID)
}

func TestAPreviewOutlivesItsRunAndEndsWithItsWorktree(t *testing.T) {
	poll.TakesLong(t)
	worktree := []string{"worktree:", "  preview: " + strconv.Quote(probe("serve $PORT page")), `  teardown: echo $MUSTER_RUN went; test -e page && exit 3`}
	check := func(t *testing.T, c checkout, change ...func(*runtime.LaunchSpec)) {
		for name, end := range map[string]func(id string) []string{
			"stop": func(id string) []string {
				stopped, err := c.StopPreview(c.ctx, id)
				c.must(err)
				equal(t, "whether it was stopped", stopped, true)
				return nil
			},
			"discard": func(id string) []string {
				result, err := c.Discard(c.ctx, id)
				c.must(err)
				return result.Notes
			},
			"prune": func(string) []string {
				c.write("page", "prune") // It has been merged by hand.
				c.sh("git add page && git commit -qm merged")
				defer c.sh("git rm -q page && git commit -qm away")
				return c.prunesAll().Notes
			},
			"apply": func(id string) []string {
				defer func() { c.must(os.Remove(c.path("page"))) }()
				return c.applies(runtime.ApplySpec{}, id).Notes
			},
			"land": func(id string) []string {
				c.lands(runtime.LandSpec{}, "landed", id)
				c.sh("git rm -q page && git commit -qm away")
				return []string{c.notices(id)}
			},
		} {
			id := c.does("printf "+name+" > page", change...).ID
			url, err := c.Preview(c.ctx, id)
			c.must(err)
			equal(t, "the page", c.page(url), name)
			equal(t, "the run's URL", c.get(id).Preview, url)
			again, err := c.Preview(c.ctx, id)
			c.must(err)
			equal(t, "the second URL", again, url)
			output, err := c.PreviewOutput(id)
			c.must(err)
			contains(t, output, "serving page")
			notes := end(id)
			if name != "stop" {
				contains(t, strings.Join(notes, "\n"), "worktree.teardown", id+" went")
			}
			equal(t, "the page after "+name, c.page(url), "")
			if name != "prune" {
				equal(t, "the run's URL after "+name, c.get(id).Preview, "")
			}
		}
	}
	t.Run("plain", func(t *testing.T) { check(t, newCheckout(t, worktree...)) })
	t.Run("Sandbox", func(t *testing.T) { check(t, newSandboxed(t, worktree...), sandboxed) })
}

func TestAPreviewThatCannotStartSaysWhy(t *testing.T) {
	c := newCheckout(t)
	shared, own := c.rests(c.start("$ true"), artifacts.Done), c.does("touch new")
	_, err := c.Preview(c.ctx, shared.ID)
	c.refused(err, "has no worktree")
	_, err = c.Preview(c.ctx, own.ID)
	c.refused(err, "set worktree.preview")
	c.configure("worktree:", "  preview: echo no such script; exit 2")
	_, err = c.Preview(c.ctx, own.ID)
	c.refused(err, "before it listened", "no such script")
	equal(t, "the run's URL", c.get(own.ID).Preview, "")
}
