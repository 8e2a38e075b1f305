package advice

import (
	"testing"

	"github.com/agent-muster/muster/tui/internal/keys"
)

func TestReword(t *testing.T) {
	bindings, _ := keys.NewMap(map[string][]string{"fork": {}})
	for command, want := range map[string]string{
		"muster resume k3f9":              "press r",
		"muster resume --all":             "press r",
		"muster resume k3f9 --max-cost N": "press r",
		"muster resume r9ls --max-cost N": "select r9ls and press r",
		"muster resume k3f9 TEXT":         "press s",
		"muster steer k3f9 TEXT":          "press s",
		"muster fork k3f9":                "muster fork k3f9",
		"muster resume k3f9 tries again":  "muster resume k3f9 tries again",
		"muster resume":                   "muster resume",
		"muster doctor":                   "muster doctor",
	} {
		const lead = "it failed: a reason; to go on: "
		if got := Reword(bindings, "k3f9", lead+command); got != lead+want {
			t.Errorf("got %q, want %q", got, lead+want)
		}
	}
}
