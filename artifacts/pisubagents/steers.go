package pisubagents

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
)

// steer is what a log says of a steer to one step.
type steer struct {
	id    string
	index int
	sent  time.Time

	state  artifacts.ReceiptState
	reason string
	// text and mode are known only once an event has carried them.
	text string
	mode artifacts.Mode
}

// advance takes a receipt. All but two of pi-subagents' states mean queued. A steer that was delivered stays so.
func (s *steer) advance(target steerTarget) {
	switch {
	case target.State == "delivered":
		s.state, s.reason = artifacts.ReceiptDelivered, ""
	case target.State == "failed" && s.state != artifacts.ReceiptDelivered:
		s.state, s.reason = artifacts.ReceiptFailed, target.Reason
	case s.state == "":
		s.state = artifacts.ReceiptQueued
	}
}

// steers lists the run's steers, each with its latest receipt.
func (v *view) steers() []artifacts.SteerStatus {
	// These runs never report delivery, or report it too early, so look for the steer in the conversation.
	unconfirmed := v.kind == hostedChild || v.folder.status.isEarly()
	unclaimed := slices.Clone(v.thread.heard)
	var list []artifacts.SteerStatus
	for _, steer := range v.folder.folderLog.steers {
		if steer.index != v.index {
			continue
		}
		status := artifacts.SteerStatus{ID: steer.id, Text: steer.text, State: steer.state, Mode: steer.mode, Reason: steer.reason}
		if status.Text == "" {
			status.Text, status.Mode = v.thread.expand(v.folder.previews[steer.id])
		}
		if unconfirmed && status.State != artifacts.ReceiptFailed {
			status.State = artifacts.ReceiptQueued
			if at := slices.IndexFunc(unclaimed, func(h heard) bool { return h.carries(status.Text, steer.sent) }); at >= 0 {
				status.State, status.Mode = artifacts.ReceiptDelivered, unclaimed[at].Mode
				unclaimed = slices.Delete(unclaimed, at, at+1)
			}
		}
		if status.State == artifacts.ReceiptQueued && !v.State.Live() {
			status.State, status.Reason = artifacts.ReceiptFailed, "the run was "+string(v.State)+" before the model was sent it"
		}
		status.Mode = cmp.Or(status.Mode, artifacts.ModeSteer)
		list = append(list, status)
	}
	return list
}

// carries reports whether the message can be a steer with this text. The steer's event may be logged
// a moment after the steer was passed on.
func (h heard) carries(text string, sent time.Time) bool {
	return h.at.After(sent.Add(-time.Second)) && strings.Contains(oneLine(h.Text), stem(text))
}

// expand finds the queued message that a status gives a preview of.
func (t *thread) expand(preview string) (string, artifacts.Mode) {
	cut := strings.HasSuffix(preview, "...")
	for _, message := range slices.Backward(t.queued) {
		if text := oneLine(message.Text); text == preview || cut && strings.HasPrefix(text, stem(preview)) {
			return message.Text, message.Mode
		}
	}
	return preview, ""
}

// stem is what a text and its preview have in common.
func stem(text string) string { return oneLine(strings.TrimSuffix(text, "...")) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
