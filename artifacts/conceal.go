package artifacts

import (
	"encoding/json"

	"github.com/agent-muster/muster/artifacts/plain"
)

// Conceal has the store mask secrets in the events that it writes from now on. It is for muster's own
// use, and comes before any other use of the store. secrets is called for each event.
func (s *Store) Conceal(secrets func() plain.Secrets) { s.secrets = &secrets }

// concealed returns an event without the secrets. Models, paths and handles stay whole, since a server that
// checks no key may be given its own name as one.
func (s *Store) concealed(event Event) Event {
	if s.secrets == nil || event.Model != nil || event.Work != nil || event.Handle != nil {
		return event
	}
	secrets := (*s.secrets)()
	if len(secrets) == 0 {
		return event
	}
	if event.Launch != nil {
		launch := *event.Launch
		launch.Task = secrets.Hide(launch.Task)
		event.Launch = &launch
		return event
	}
	if event.Placed != nil {
		placed := *event.Placed
		placed.Launch.Task = secrets.Hide(placed.Launch.Task)
		event.Placed = &placed
		return event
	}
	encoded, _ := json.Marshal(event) // Writing it meets the same fault.
	hidden := secrets.Hide(string(encoded))
	var clean Event
	if hidden == string(encoded) || json.Unmarshal([]byte(hidden), &clean) != nil {
		return event
	}
	return clean
}
