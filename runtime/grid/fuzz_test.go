package grid_test

import (
	"encoding/json"
	"testing"

	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/testdata/gridtest"
	"github.com/agent-muster/muster/testdata/poll"
)

// Whatever a host asks, the hub answers, and a run that is another host's stays as it was.
func FuzzAHostsQuestions(f *testing.F) {
	w := newWorld(f, gridtest.Options{OnlyHub: true})
	owner, asker := w.newPuppet("owner", nil), w.newPuppet("asker", nil)
	id := w.launchOn("owner")
	claim := owner.grant(id).Claim
	piece := owner.piece(claim, notice("forged"))
	add := func(verb string, question any) { f.Add(verb, must(json.Marshal(question))(w)) }
	add(string(wire.Append), piece)
	add(string(wire.Append), wire.Piece{File: wire.File{Owner: wire.Spend, Name: "asker_2027-01-01"}, Data: []byte("{\n"), Whole: true})
	add(string(wire.Launch), wire.Launching{ID: id, Ancestors: []string{id}, Under: claim})
	add(string(wire.TakeHome), wire.Homecoming{Run: id, Into: claim})
	add(string(wire.Took), wire.Taken{Claim: claim, Run: id})
	add(string(wire.Release), wire.Releasing{Claim: claim})
	add(string(wire.Read), wire.Reading{File: piece.File, Offset: -1})
	add(string(wire.Renew), wire.Renewal{Term: 1 << 40})
	add(string(wire.Fates), []string{id, ""})
	add(string(wire.Remove), "owner")
	f.Fuzz(func(t *testing.T, verb string, question []byte) {
		// The hub holds these two open, and no subject can have a name of another form.
		if verb == string(wire.Orders) || verb == string(wire.Follow) || wire.CheckName("verb", verb) != nil || !json.Valid(question) {
			t.Skip()
		}
		_, err := member.Insist(t.Context(), asker.conn, poll.Patience, wire.Verb[json.RawMessage, json.RawMessage](verb), question)
		if wire.CodeOf(err) == wire.Down {
			t.Fatal(err)
		}
		if log, err := member.Insist(t.Context(), owner.conn, poll.Patience, wire.Read, wire.Reading{File: piece.File}); err != nil || log.End != piece.Offset {
			t.Fatalf("the log ends at %d, not %d (%v)", log.End, piece.Offset, err)
		}
	})
}
