package child

import (
	"time"

	"github.com/agent-muster/muster/agents"
)

const (
	pulseInterval = 250 * time.Millisecond
	maxPulsing    = 10 * time.Minute
)

// Vitals tells the host which of a CLI's silences are work, so that the idle timeout does not cut them.
type Vitals struct {
	host agents.Host
	// listener is nil if the host takes no word of hidden work. That host gets a pulse of progress
	// instead, for a bounded time.
	listener     agents.Vitals
	pulse        <-chan time.Time
	pulsingSince time.Time

	// endHidden is set while the model's work cannot be heard.
	endHidden func()
	// hooks holds what ends each hook that is running, by the CLI's id for it.
	hooks map[string]func()
}

func newVitals(host agents.Host) *Vitals {
	listener, _ := host.(agents.Vitals)
	return &Vitals{host: host, listener: listener, hooks: map[string]func(){}}
}

// Progress tells of a step forward that gives no event.
func (v *Vitals) Progress() { v.host.Progress() }

// KeepAlive tells of a ping from the provider.
func (v *Vitals) KeepAlive() {
	if v.listener != nil {
		v.listener.KeepAlive()
	}
}

// Hidden tells whether the model is at work that the CLI may not show as it goes: thinking, the input
// of a tool, or a summary. Only text always streams.
func (v *Vitals) Hidden(hidden bool) {
	switch {
	case hidden == (v.endHidden != nil):
	case !hidden:
		v.endHidden()
		v.endHidden = nil
	case v.listener != nil:
		v.endHidden = v.listener.Thinking()
	default:
		v.pulse, v.pulsingSince = time.Tick(pulseInterval), time.Now()
		v.endHidden = func() { v.pulse = nil }
	}
}

func (v *Vitals) beat() {
	if time.Since(v.pulsingSince) < maxPulsing {
		v.host.Progress()
	}
}

// StartHook tells that the CLI waits for one of the user's hooks.
func (v *Vitals) StartHook(id, what string) {
	v.EndHook(id)
	v.hooks[id] = v.host.Progress
	if v.listener != nil {
		v.hooks[id] = v.listener.Working(what)
	}
}

// EndHook tells that a hook has ended.
func (v *Vitals) EndHook(id string) {
	if end := v.hooks[id]; end != nil {
		delete(v.hooks, id)
		end()
	}
}

// Reset ends all work. A hook that is left in the background must not hide the silence of the next call.
func (v *Vitals) Reset() {
	v.Hidden(false)
	for id := range v.hooks {
		v.EndHook(id)
	}
}
