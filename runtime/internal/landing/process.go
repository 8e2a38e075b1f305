package landing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/keeper"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
	"github.com/agent-muster/muster/runtime/internal/work"
)

const (
	// landerName is the argv[0] of a lander.
	landerName = "muster-lander"
	// maxRestarts is how often in a row a lander that was killed is started again by its keeper. After that it takes a command.
	maxRestarts = 20
)

// landersDir has a file for each repository whose queue has work to do. Its lander holds the lock of that
// file, and removes it when it leaves. Each lock is taken and probed with the book locked.
func (q *Queue) landersDir() string { return filepath.Join(q.book.dir(), "landers") }

func (q *Queue) crashFile() string { return filepath.Join(q.book.dir(), "lander.log") }

func (q *Queue) expectLander(repository string) error {
	file, err := os.OpenFile(filepath.Join(q.landersDir(), repository), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// unattended returns the lock files of the queues that have work to do and no lander.
func (q *Queue) unattended() (paths []string, err error) {
	files, _ := os.ReadDir(q.landersDir()) // There is none before the first landing.
	if len(files) == 0 {
		return nil, nil
	}
	err = q.book.locked(func() error {
		for _, file := range files {
			path := filepath.Join(q.landersDir(), file.Name())
			if _, err := os.Stat(path); err == nil && !filelock.Held(path) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths, err
}

// Tidy finishes what killed processes have left undone: their clean-ups, and the queues.
func Tidy(ctx context.Context, q *Queue) error {
	tidyErr := q.work.Cleanups().Tidy(ctx)
	return errors.Join(tidyErr, q.revive())
}

// revive starts a lander for each queue that lacks one.
func (q *Queue) revive() error {
	paths, err := q.unattended()
	// One that an agent's command started would lack the providers' keys, and end with that run.
	if len(paths) == 0 || q.site.RefuseAgent("") != nil {
		return err
	}
	stderr, err := os.OpenFile(q.crashFile(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("start the merge queue: %w", err)
	}
	defer stderr.Close()
	for _, path := range paths {
		command := keeper.Self(q.landerArgs(path, 0)...)
		command.Env, command.Stderr = append([]string{}, q.site.Env...), stderr // A nil Env would give it this process's.
		if err := command.Start(); err != nil {
			return fmt.Errorf("start the merge queue: %w", err)
		}
		go command.Wait() //nolint:errcheck // It only reaps.
	}
	return nil
}

func (q *Queue) landerArgs(lockPath string, restarts int) []string {
	return append(q.site.HelperArgs(landerName, lockPath), strconv.Itoa(restarts))
}

// ServeHelper does the work of a lander, if args name one. advance starts the tasks that are ready.
func ServeHelper(args []string, env config.Env, advance func(context.Context, runner.Site) error) (served bool, err error) {
	if len(args) == 0 || args[0] != landerName {
		return false, nil
	}
	site, ok := runner.SiteOfHelper(args, env)
	restarts, err := strconv.Atoi(args[len(args)-1])
	if !ok || err != nil {
		return true, fmt.Errorf("%s is started by muster itself", landerName)
	}
	keeper.Rename(landerName)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	set := runs.NewSet(site)
	movedOn := func() { _ = advance(ctx, site) } // muster doctor reports a backlog that cannot be read.
	return true, New(site, set, work.New(site, set)).serve(ctx, args[1], restarts, movedOn)
}

// serve is the life of a lander.
func (q *Queue) serve(ctx context.Context, lockPath string, restarts int, movedOn func()) error {
	lock, err := q.claim(lockPath, restarts > 0)
	if lock == nil {
		return err
	}
	defer filelock.Release(lock)
	_ = os.WriteFile(lockPath, fmt.Appendln(nil, os.Getpid()), 0o600) // It is only for people to read.
	repository := filepath.Base(lockPath)
	if restarts < maxRestarts {
		// This keeper runs nothing, so it needs no lock. If the lander is killed it becomes the next one, which may find the user's index locked.
		guard, err := keeper.Start("", q.landerArgs(lockPath, restarts+1))
		if err != nil {
			return err
		}
		defer guard.Close()
	}
	l := &lander{Queue: q, repository: repository, blocks: map[string]block{}, movedOn: movedOn}
	return l.run(ctx, func() (left bool, err error) {
		err = q.book.locked(func() error {
			es, err := q.book.read()
			if left = err == nil && len(es.open(repository)) == 0; left {
				return os.Remove(lockPath)
			}
			return err
		})
		return left, err
	})
}

// claim takes a queue's lock. It returns nil if another lander has it, or the queue has finished.
func (q *Queue) claim(lockPath string, afterKill bool) (lock *os.File, err error) {
	for pause := time.Millisecond; pause < time.Second; pause *= 2 {
		err = q.book.locked(func() (err error) {
			lock, err = filelock.Open(lockPath, filelock.NoWait)
			return err
		})
		if !afterKill || !errors.Is(err, filelock.ErrHeld) {
			break
		}
		time.Sleep(pause) // A process that is dying holds its locks a moment longer.
	}
	if errors.Is(err, filelock.ErrHeld) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // See above.
	}
	return lock, err
}

// Health is how the queues stand, for muster doctor.
type Health struct {
	// Open counts the runs in them, and Unattended the queues that have no lander.
	Open, Unattended int
	// CrashFile has the last words of landers, if there are any.
	CrashFile string
}

// Examine reads the queues, and changes nothing.
func Examine(q *Queue) (health Health, err error) {
	es, err := q.book.read()
	if err != nil {
		return health, err
	}
	for _, e := range es {
		if e.State.Open() {
			health.Open++
		}
	}
	if info, err := os.Stat(q.crashFile()); err == nil && info.Size() > 0 {
		health.CrashFile = q.crashFile()
	}
	paths, err := q.unattended()
	health.Unattended = len(paths)
	return health, err
}
