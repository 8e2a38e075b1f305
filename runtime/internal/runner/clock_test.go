package runner

import (
	"strings"
	"testing"
	"time"
)

func TestAJumpOfTheClockIsToldOf(t *testing.T) {
	for jump, want := range map[time.Duration]string{
		0: "", 5 * time.Second: "", -5 * time.Second: "",
		2 * time.Hour: "the machine slept for 2h0m0s", -time.Hour: "the clock was set back by 1h0m0s",
	} {
		got := ""
		for _, event := range jumpNotice(inboxCheck+jump, inboxCheck) {
			got += event.Notice.Text
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("a jump of %v gives %q, want %q", jump, got, want)
		}
	}
}
