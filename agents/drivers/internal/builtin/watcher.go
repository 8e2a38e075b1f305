package builtin

import (
	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/artifacts"
)

// watcher passes a call's signs of life on to the host. By itself it follows a call that is no part of the conversation.
type watcher struct{ c *conversation }

func (watcher) Sent() error { return nil }

func (w watcher) Delta(artifacts.Delta) error {
	w.Progress()
	return nil
}

func (w watcher) Progress() { w.c.host.Progress() }

func (w watcher) KeepAlive() {
	if vitals, ok := w.c.host.(agents.Vitals); ok {
		vitals.KeepAlive()
	}
}

func (w watcher) Thinking() (done func()) {
	if vitals, ok := w.c.host.(agents.Vitals); ok {
		return vitals.Thinking()
	}
	return func() {}
}

func (w watcher) Warn(text string) error { return w.c.warn(text) }

// replyWatcher also records the reply as it streams, and the delivery of the messages that it answers.
type replyWatcher struct {
	watcher
	pending []artifacts.Message
	sent    bool
}

func (w *replyWatcher) Sent() error {
	w.sent = true
	if len(w.pending) == 0 {
		return nil
	}
	ids := make([]string, len(w.pending))
	for i, message := range w.pending {
		ids[i] = message.ID
	}
	return w.c.host.Delivered(ids...)
}

func (w *replyWatcher) Delta(delta artifacts.Delta) error {
	return w.c.host.Record(artifacts.Event{Delta: &delta})
}
