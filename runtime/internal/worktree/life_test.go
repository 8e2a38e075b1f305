package worktree

import (
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func TestOnlyTheLegalMovesChangeAState(t *testing.T) {
	const open, merged, applied, discarded = artifacts.WorkOpen, artifacts.WorkMerged, artifacts.WorkApplied, artifacts.WorkDiscarded
	const illegal = artifacts.WorkState("illegal")
	from := []artifacts.WorkState{open, merged, applied, discarded, "", "of a later release"}
	for move, wants := range map[Move][]artifacts.WorkState{
		MoveEnter:        {open, open, open, open, illegal, illegal},
		MoveFindMerged:   {merged, merged, illegal, illegal, illegal, illegal},
		MoveFindUnmerged: {open, open, illegal, illegal, illegal, illegal},
		MoveRebase:       {open, open, illegal, illegal, illegal, illegal},
		MoveApply:        {applied, applied, illegal, illegal, illegal, illegal},
		MovePrune:        {applied, applied, illegal, illegal, illegal, illegal},
		MoveDiscard:      {discarded, discarded, illegal, illegal, illegal, illegal},
		MoveFindGone:     {illegal, illegal, open, illegal, illegal, illegal},
		MoveUndo:         {illegal, illegal, open, open, illegal, illegal},
	} {
		for i, want := range wants {
			got, err := Next(from[i], move)
			if err != nil && got == from[i] {
				got = illegal
			}
			if got != want {
				t.Errorf("%s from %q leads to %q (%v), want %q", move, from[i], got, err, want)
			}
		}
	}
}
