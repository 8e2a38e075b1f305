package pisubagents

import (
	"bytes"
	"strings"
	"sync"
	"time"
)

// liveness is what is known of the process that hosts a run. It holds no lock, so a pid is the only
// evidence, and it may have been reused.
type liveness int

const (
	absent liveness = iota
	present
	// unknown is for a process in another container, or one that has yet to be named.
	unknown
)

// startSlack allows for the coarse clock by which a process's start is known.
const startSlack = 10 * time.Second

// process is a live process.
type process struct {
	args    []byte
	started time.Time
}

// machine tells this boot and this space of pids from others. A field is empty where it cannot be had.
type machine struct{ boot, namespace string }

var thisMachine = sync.OnceValue(readMachine)

func livenessOf(run string, s *status) liveness {
	here := thisMachine()
	switch {
	case s.BootID != "" && here.boot != "" && !strings.EqualFold(s.BootID, here.boot):
		return absent
	case s.PIDNamespaceScope != "" && here.namespace != "" && s.PIDNamespaceScope != here.namespace:
		return unknown
	case s.PID <= 0 && time.Since(max(s.StartedAt, s.LastUpdate).time()) < startingFor:
		return unknown
	case s.PID <= 0:
		return absent
	}
	p, ok := findProcess(s.PID)
	if s.Mode == modeWorkflow {
		// The host is the user's own pi. Its arguments do not name the run, so check only that it is older than the run.
		ok = ok && p.started.Before(s.StartedAt.time().Add(startSlack))
	} else {
		ok = ok && bytes.Contains(p.args, []byte("async-cfg-"+run+".json"))
	}
	if !ok {
		return absent
	}
	return present
}
