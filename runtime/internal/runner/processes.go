package runner

import (
	"sync"
	"sync/atomic"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/keeper"
)

// lazyKeeper starts a run's keeper on first need. Most children of a workflow never have one.
type lazyKeeper struct {
	lockFile string
	// afterDeath holds the arguments of the helper that the keeper becomes if the runner dies. It may be nil.
	afterDeath []string
	// gone is told when the keeper has ended.
	gone func(error)

	once    sync.Once
	started atomic.Pointer[keeper.Keeper]
	err     error
}

func (k *lazyKeeper) get() (*keeper.Keeper, error) {
	k.once.Do(func() {
		started, err := keeper.Start(k.lockFile, k.afterDeath)
		if err != nil {
			k.err = err
			return
		}
		k.started.Store(started)
		go func() {
			<-started.Gone() // If close ended it, the run is at rest and does not listen.
			k.gone(&restError{failure(artifacts.CodeRunner, keeper.ErrGone)})
		}()
	})
	return k.started.Load(), k.err
}

// start runs a program under the keeper.
func (k *lazyKeeper) start(program agents.Program) (agents.Process, error) {
	started, err := k.get()
	if err != nil {
		return nil, err
	}
	return started.Run(program)
}

// endProcesses ends all that the run has started, and leaves the keeper itself.
func (k *lazyKeeper) endProcesses() {
	if started := k.started.Load(); started != nil {
		started.Clear()
	}
}

func (k *lazyKeeper) close() {
	if started := k.started.Load(); started != nil {
		started.Close()
	}
}
