package runtime_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime"
	"github.com/agent-muster/muster/testdata/poll"
)

var landingSeed = flag.Uint64("landing.seed", 1, "the seed of the merge queue's test with kills")

// killLander kills the process of this test's queue, if there is one. With all, its keepers go first, so
// that nothing starts it again.
func (c checkout) killLander(all bool) bool {
	locks, _ := filepath.Glob(filepath.Join(c.home, "landing", "landers", "*"))
	if len(locks) == 0 || !filelock.Held(locks[0]) {
		return false
	}
	pid, err := strconv.Atoi(strings.TrimSpace(c.read(locks[0])))
	if err != nil {
		return false
	}
	children, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range children {
		for child := range strings.FieldsSeq(c.read(list)) {
			if number, err := strconv.Atoi(child); all && err == nil && strings.HasPrefix(c.read("/proc/"+child+"/cmdline"), "muster-keeper\x00") {
				_ = syscall.Kill(number, syscall.SIGKILL)
			}
		}
	}
	return syscall.Kill(pid, syscall.SIGKILL) == nil
}

func TestTwentyRunsLandWhileTheUserCommitsAndTheQueueIsKilled(t *testing.T) {
	poll.TakesLong(t)
	const gate = `for left in left-*; do test ! -e "right-${left#left-}" || exit 1; done; test ! -e hopeless && ! grep -q '^<<<' pair-*`
	c := newLanding(t)
	c.ctx = t.Context() // The kills make it slow on a busy machine.
	c.write("../mend.sh", `sed -i.log '/^[<=>]/d' pair-*; for left in left-*; do test ! -e "right-${left#left-}" || rm "$left"; done; echo mended`)
	c.sh("touch pair-0 pair-1 pair-2; git add .; git commit -qm pairs")
	c.sh("echo private > secret; echo staged > staged; git add staged; echo mine >> a.txt")
	status, edited := c.sh("git status --porcelain"), c.read("a.txt")

	random := rand.New(rand.NewPCG(*landingSeed, 0))
	var ids []string
	for n := range 20 {
		more := "true"
		switch {
		case n < 6:
			more = fmt.Sprintf("echo %d >> pair-%d", n, n/2)
		case n < 12:
			more = fmt.Sprintf("touch %s-%d", []string{"left", "right"}[n%2], n/2)
		case n == 12:
			more = "touch hopeless"
		}
		ids = append(ids, c.start(fmt.Sprintf("$ echo %d > work-%[1]d; %s # Work %[1]d", n, more), ownWorktree))
	}
	for _, id := range ids {
		c.rests(id, artifacts.Done)
	}
	order := append([]string{}, ids...)
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	c.queues(runtime.LandSpec{Gates: []string{gate}}, order...)

	// Both pauses follow the machine's speed, so that the disturbances spread over the whole queue.
	began := time.Now()
	c.sh("git status")
	tick := max(time.Since(began), 5*time.Millisecond)
	disturbing, stop := context.WithCancel(c.ctx)
	var group sync.WaitGroup
	var kills, commits int
	repeat := func(seed uint64, count *int, most int, act func(random *rand.Rand) bool) {
		random := rand.New(rand.NewPCG(*landingSeed, seed))
		group.Go(func() {
			for *count < most {
				select {
				case <-disturbing.Done():
					return
				case <-time.After(time.Duration(random.Float64() * 120 * float64(tick))):
				}
				if act(random) {
					*count++
				}
			}
		})
	}
	repeat(1, &kills, 15, func(random *rand.Rand) bool { return c.killLander(random.IntN(3) == 0) })
	repeat(2, &commits, 10, func(*rand.Rand) bool {
		// git refuses while the queue has the index, and a person would try again.
		commit := exec.Command("sh", "-c", `echo > "$0" && git add "$0" && git commit -qm "$0" "$0" || { rm "$0"; until git reset -q -- "$0"; do sleep 0.05; done; false; }`,
			fmt.Sprint("user-", commits))
		commit.Dir, commit.Env = c.dir, c.env
		return commit.Run() == nil
	})
	waiting, giveUp := context.WithTimeout(c.ctx, 5*patience)
	defer giveUp()
	items, err := c.MergeQueue().Wait(waiting, ids, nil)
	stop()
	group.Wait()
	c.must(err)
	t.Logf("seed %d: %d kills, %d commits of the user's", *landingSeed, kills, commits)
	if kills == 0 || commits == 0 {
		t.Fatal("the queue was not disturbed")
	}

	subjects := c.subjects("main") + ", "
	for n, item := range items {
		want, times := artifacts.LandingLanded, 1
		if n == 12 {
			want, times = artifacts.LandingFailed, 0
		}
		if got := strings.Count(subjects, fmt.Sprintf("Work %d, ", n)); item.State != want || got != times {
			t.Errorf("run %d is on the branch %d times, and is %+v", n, got, item)
		}
		equal(t, fmt.Sprint("the lines of work-", n), strings.Count(c.read(fmt.Sprint("work-", n)), "\n"), times)
	}
	equal(t, "the user's commits", strings.Count(subjects, "user-"), commits)
	equal(t, "the user's changes", c.sh("git status --porcelain"), status)
	equal(t, "the user's files", c.read("a.txt")+c.read("secret")+c.sh("git show :staged"), edited+"private\nstaged")
	equal(t, "the user's changes on the branch", c.sh("git log --format=%s main -- a.txt secret staged"), "first")
	c.write("../gate.sh", gate)
	c.sh(`set -e; for commit in $(git log -g --format=%H main); do
		mkdir -p "$HOME/$commit"; git archive $commit | tar -xC "$HOME/$commit"; (cd "$HOME/$commit"; sh ../gate.sh)
	done`)
	equal(t, "the last words of landers", c.read(filepath.Join(c.home, "landing", "lander.log")), "")
}

// The moments at which the checkout is half written are too brief for a random kill to find.
func TestAKillAsTheBranchMovesLeavesTheRunLandedOnce(t *testing.T) {
	poll.TakesLong(t)
	c := newLanding(t)
	git, err := c.env.LookPath("git")
	c.must(err)
	c.script("../bin/git", fmt.Sprintf(`case "$*" in *"$(cat "$HOME/at" 2>/dev/null || echo never)"*)
	rm "$HOME/at"; test -e "$HOME/late" || { kill -KILL $PPID; exit 1; }
	kill -KILL $PPID; sleep 0.2;;
esac
exec %s "$@"`, git))
	c.Fleet, err = runtime.Open(c.env.With("PATH", c.path("../bin")+":"+c.env.Get("PATH")))
	c.must(err)
	c.sh("echo staged > staged; git add staged")
	want := "first"
	for n, at := range []string{"--symbolic-full-name HEAD", "update-index --replace -z --index-info", "muster land", "late", "worktree remove"} {
		if at == "late" { // The git that moves the branch outlives the kill.
			c.write("../late", "")
			at = "muster land"
		}
		run := c.does(fmt.Sprintf("echo %d >> a.txt # Step %[1]d", n))
		c.write("../at", at)
		c.lands(runtime.LandSpec{}, "landed", run.ID)
		want += fmt.Sprint(", Step ", n)
		equal(t, "the kill that is yet to come", c.read("../at"), "")
		equal(t, "the commits after a kill at "+at, c.subjects("main"), want)
		equal(t, "the changes after a kill at "+at, c.sh("git status --porcelain"), "A  staged")
		if _, err := os.Lstat(c.path(".git/index.lock")); err == nil {
			t.Fatalf("a kill at %s has left the index locked", at)
		}
	}
}
