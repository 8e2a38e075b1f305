package orders

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-muster/muster/tui/internal/ui"
	"github.com/agent-muster/muster/tui/internal/words"
)

const draftKept = " (your text is kept as a draft)"

func report(order ui.Order, results []result) DoneMsg {
	if len(results)+len(order.Skipped) > 1 {
		return reportMany(order, results)
	}
	r, target := results[0], order.Targets[0]
	switch {
	case r.err != nil && len(order.Drafts) > 0:
		return DoneMsg{Notice: ui.NoticeMsg{Tone: ui.Failure, Text: r.err.Error() + draftKept}, Drafts: order.Drafts}
	case r.err != nil:
		return DoneMsg{Notice: ui.NoticeMsg{Tone: ui.Failure, Text: r.err.Error()}}
	case r.summary != "":
		return DoneMsg{Notice: ui.NoticeMsg{Tone: ui.Note, Text: r.summary}}
	default:
		return DoneMsg{Notice: ui.NoticeMsg{Text: r.did + " " + target.Label}, Source: target.ID, Created: r.created}
	}
}

// reportMany gives each run a line. Those that need a person come first, in case the list is cut.
func reportMany(order ui.Order, results []result) DoneMsg {
	var failed, done []ui.Item
	for i, r := range results {
		label := order.Targets[i].Label
		if r.err != nil {
			failed = append(failed, ui.Item{Tone: ui.Failure, Label: label, Text: r.err.Error()})
			continue
		}
		text := cmp.Or(strings.TrimPrefix(r.summary, label+": "), strings.ToLower(r.did))
		done = append(done, ui.Item{Tone: ui.Note, Label: label, Text: text})
	}
	runs := words.Count(len(results), "run")
	msg := DoneMsg{Notice: ui.NoticeMsg{Tone: ui.Note, Text: results[0].did + " " + runs, Items: slices.Concat(failed, order.Skipped, done)}}
	if len(failed) > 0 {
		msg.Notice.Tone, msg.Drafts = ui.Failure, order.Drafts
		msg.Notice.Text = fmt.Sprintf("%s failed for %d of %s", words.Title(string(order.Verb)), len(failed), runs)
	}
	if len(order.Skipped) > 0 {
		msg.Notice.Text += fmt.Sprintf("; skipped %d that cannot %s now", len(order.Skipped), order.Verb)
	}
	if len(msg.Drafts) > 0 {
		msg.Notice.Text += draftKept
	}
	return msg
}
