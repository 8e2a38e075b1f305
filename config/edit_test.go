package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEditKeepsEveryOtherLine(t *testing.T) {
	model := Change{[]string{"models", "default"}, "local/b"}
	for _, c := range []struct {
		name, before, after string
		change              Change
	}{
		{"empty", "", "models:\n  default: local/b\n", model},
		{"comments only", "# mine", "# mine\nmodels:\n  default: local/b\n", model},
		{
			"replace",
			"# top\n\ndriver: pi    # aligned\n\nmodels:\n    # why\n    default: a # old\n    # after\n\nui: {fps: 5}\n",
			"# top\n\ndriver: pi    # aligned\n\nmodels:\n    # why\n    default: local/b # old\n    # after\n\nui: {fps: 5}\n", model,
		},
		{
			"add to a section",
			"models:\n    allow:\n    - local/*\n\n# looks\nui: {fps: 5}\n",
			"models:\n    allow:\n    - local/*\n    default: local/b\n\n# looks\nui: {fps: 5}\n", model,
		},
		{"flow section", "models: {thinking: low} # mine\n", "models: {thinking: low, default: local/b} # mine\n", model},
		{"empty section", "models: # mine\n  # default: x\nui: {}\n", "models: # mine\n  default: local/b\n  # default: x\nui: {}\n", model},
		{"CRLF", "# a\r\n", "# a\r\nmodels:\r\n  default: local/b\r\n", model},
		{"list", "pass_env:\n  - A\n  - B\n# end\n", "pass_env: [C]\n# end\n", Change{[]string{"pass_env"}, []string{"C"}}},
		{"duration", "", "limits:\n  work_time: 1h0m0s\n", Change{[]string{"limits", "work_time"}, time.Hour}},
		{"text stays text", "", "notify:\n  command: 'a: #b'\n", Change{[]string{"notify", "command"}, "a: #b"}},
	} {
		paths := userWith(t, c.before)
		err := Edit(paths, c.change)
		if got, _ := os.ReadFile(paths.File()); err != nil || string(got) != c.after {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
	}
}

func TestEditCreatesTheFileAndKeepsALink(t *testing.T) {
	paths := Paths{Config: filepath.Join(t.TempDir(), "new")}
	err := Edit(paths, Change{[]string{"providers", "local", "api"}, "gemini"}, Change{[]string{"providers", "local", "base_url"}, "http://127.0.0.1:1"})
	if err != nil || mustLoad(t, paths, t.TempDir()).Providers["local"].API != Gemini {
		t.Fatalf("not saved: %v", err)
	}
	linked := Paths{Config: t.TempDir()}
	if err := os.Symlink(paths.File(), linked.File()); err != nil {
		t.Fatal(err)
	}
	if err := Edit(linked, Change{[]string{"driver"}, "pi"}); err != nil || mustLoad(t, paths, t.TempDir()).Driver != "pi" {
		t.Errorf("the link's target is unchanged: %v", err)
	}
}

func TestEditLeavesTheFileAloneOnAnError(t *testing.T) {
	for before, change := range map[string]Change{sample: {[]string{"driver"}, "nonsense"}, "a: [\n": {[]string{"driver"}, "pi"}} {
		paths := userWith(t, before)
		err := Edit(paths, change)
		if after, _ := os.ReadFile(paths.File()); err == nil || !strings.Contains(err.Error(), "config.yaml:") || string(after) != before {
			t.Errorf("got %v and %q", err, after)
		}
	}
}
