package handover

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func TestAnAdoptedRunIsBriefedOnItsMissionOnce(t *testing.T) {
	status := artifacts.Status{Launch: artifacts.Launch{Driver: "claude", Task: "Go on", Briefing: "Make prices fast"}}
	for _, hasText := range []bool{true, false} {
		var told strings.Builder
		for _, event := range firstMessages(status, hasText) {
			told.WriteString(event.Receipt.Message.Text)
		}
		if strings.Count(told.String(), "Make prices fast") != 1 {
			t.Errorf("with a text (%t), it is told %q", hasText, told.String())
		}
	}
}
