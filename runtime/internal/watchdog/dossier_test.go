package watchdog

import (
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func TestWhatAPersonTypedOutlastsTheSteps(t *testing.T) {
	var dossier Dossier
	typed := artifacts.Message{Origin: artifacts.FromPerson, Text: "Leave the API alone"}
	dossier.Apply(artifacts.Event{Inherited: true, Receipt: &artifacts.Receipt{State: artifacts.ReceiptDelivered, Message: &typed}})
	for range 2 * maxSteps / maxStep {
		dossier.Apply(artifacts.Event{ToolEnd: &artifacts.ToolResult{Name: "bash", Output: strings.Repeat("x", maxStep)}})
	}
	if text := dossier.Text(Subject{Answer: "Done"}); !strings.Contains(text, "> Leave the API alone") {
		t.Errorf("the watchdog is not told of it:\n%.500s", text)
	}
}
