package conformance

import (
	"net/http"
	"strings"
	"time"

	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// retries shows that the runtime alone retries: each failure is one request and one notice.
func retries(w *world) {
	w.launch()
	w.next().reply(scripted.Reply{Status: http.StatusInternalServerError, Text: "FAULT-overloaded"})
	w.next().has(task).reply(scripted.Reply{Status: http.StatusTooManyRequests, Text: "FAULT-slow-down"})
	w.next().has(task).reply(scripted.Reply{Text: "HALF-a-reply", Cut: true})
	w.next().has(task).finish()
	notices := 0
	for _, event := range w.events() {
		if event.Notice != nil && event.Notice.Kind == artifacts.NoticeRetry {
			notices++
		}
	}
	if notices != 3 {
		w.Errorf("the transcript tells of %d retries, want 3", notices)
	}
}

func waitsForRetryAfter(w *world) {
	w.launch()
	first := w.next()
	first.reply(scripted.Reply{Status: http.StatusTooManyRequests, Text: "Slow down", Header: http.Header{"Retry-After": {"1"}}})
	second := w.next()
	if waited := second.Arrived.Sub(first.Arrived); waited < time.Second {
		w.Errorf("the retry came after %v", waited)
	}
	second.finish()
}

func retriesSilentStream(w *world) {
	w.configure("  idle_timeout: 2s")
	w.launch()
	w.next().reply(scripted.Reply{Text: "HALF-a-reply", Hold: make(chan struct{})})
	w.answerAll(scripted.Reply{Text: "All done."})
	if run := w.rest(artifacts.Done); run.Output != "All done." || !w.noticed("silent") {
		w.Errorf("the answer is %q; the transcript tells of the silence: %v", run.Output, w.noticed("silent"))
	}
}

func (w *world) fails(code artifacts.ErrorCode, reason string) {
	w.Helper()
	if run := w.rest(artifacts.Failed); run.Error.Code != code || !strings.Contains(run.Error.Message, reason) || run.Output != "" {
		w.Errorf("got the error %+v and the answer %q, want %s with %q", run.Error, run.Output, code, reason)
	}
}

func failsOnRefusedKey(w *world) {
	w.launch()
	w.answerAll(scripted.Reply{Status: http.StatusUnauthorized, Text: "FAULT-bad-key"})
	w.fails(artifacts.CodeProvider, "FAULT-bad-key")
	if calls := len(w.model.Requests()); calls != 1 {
		w.Errorf("the model was called %d times, want once", calls)
	}
	w.resume("")
	w.next().has(task).finish()
}

func failsOnEmptyAnswer(w *world) {
	w.launch()
	reply := w.Bash("echo output")
	reply.Text = "This is no answer."
	w.next().reply(reply)
	w.answerAll(scripted.Reply{})
	w.fails(artifacts.CodeNoAnswer, "empty")
}

func failsAtLengthLimit(w *world) {
	w.launch()
	w.answerAll(scripted.Reply{Text: "This goes on and", Length: true})
	w.fails(artifacts.CodeNoAnswer, "length limit")
}

func boundsHugeOutput(w *world) {
	w.launch()
	w.next().reply(w.Bash("head -c 10000000 /dev/zero | tr '\\0' x"))
	c := w.next()
	c.finish()
	if sent, kept := len(c.Text()), len(w.results()[0].Output); sent > 1<<20 || kept > 128<<10 || kept == 0 {
		w.Errorf("the model was sent %d bytes, and the log has %d", sent, kept)
	}
}
