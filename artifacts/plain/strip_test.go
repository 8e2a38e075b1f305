package plain_test

import (
	"testing"

	"github.com/agent-muster/muster/artifacts/plain"
)

func TestStripKeepsDataAndDropsControls(t *testing.T) {
	const token = "ghp_abcdefghijklmnopqrstuvwxyz0123456789"
	for text, want := range map[string]string{
		"all:\r\n\t\x1b[31mgo\x1b[m\t" + token: "all:\n\tgo\t" + token,
		"\x1b]0;a\tb\a":                        "0;a\tb",
	} {
		if got := plain.Strip(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
