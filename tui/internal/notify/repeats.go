package notify

import (
	"maps"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// Repeats remembers the troubles that were announced, so that children which meet one outage ring once.
// The zero value is ready for use.
type Repeats struct{ met map[string]meeting }

// meeting names the run that was announced for a trouble, and says when the latest run met it.
type meeting struct {
	announced string
	latest    time.Time
}

// Note takes a run that is to be announced, and reports whether it is a child whose trouble was announced for another run.
func (r *Repeats) Note(run *artifacts.Run, now time.Time) bool {
	trouble := run.SharedTrouble()
	if trouble == "" || len(run.Requests) > 0 {
		return false
	}
	if r.met == nil {
		r.met = map[string]meeting{}
	}
	maps.DeleteFunc(r.met, func(_ string, met meeting) bool { return now.Sub(met.latest) >= artifacts.TroubleLasts })
	met, known := r.met[trouble]
	repeats := known && run.Parent != "" && met.announced != run.ID
	if !repeats {
		met.announced = run.ID
	}
	met.latest = now
	r.met[trouble] = met
	return repeats
}
