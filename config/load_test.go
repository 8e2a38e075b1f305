package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/agent-muster/muster/config/document"
)

const sample = `# Mine, for the café.
driver: builtin
providers:
  local:
    base_url: http://127.0.0.1:11434/v1/
    api_key_env: LOCAL_KEY
    models:
      big: {context: 200000, price: {input: 3, output: 15}}
models:
  default: local/big
  subagent: default
  fallbacks: openai/gpt-5-mini
permissions:
  "*": allow
  Bash: {"git push*": ask}
limits:
  idle_timeout: 1s
  work_time: 0
  daily_cost: 20
`

func write(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func userWith(t *testing.T, text string) Paths {
	paths := Paths{Config: t.TempDir(), State: t.TempDir(), Home: "/home/demo"}
	write(t, paths.File(), text)
	return paths
}

func mustLoad(t *testing.T, paths Paths, dir string) *Settings {
	t.Helper()
	settings, err := Load(paths, dir)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func loadText(t *testing.T, text string) *Settings {
	t.Helper()
	return mustLoad(t, userWith(t, text), t.TempDir())
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("got %q, want it to hold %q", fmt.Sprint(got), part)
		}
	}
}

func TestNoFileOrAnEmptyOneGivesTheDefaults(t *testing.T) {
	all := []*Settings{mustLoad(t, Paths{Config: filepath.Join(t.TempDir(), "none")}, t.TempDir())}
	for _, text := range []string{"", "\n\n", "# nothing\n", "---\n", "\ufeff", "limits:\nui:\n"} {
		all = append(all, loadText(t, text))
	}
	for _, s := range all {
		if s.Limits != Defaults().Limits || s.Limits.Concurrency != 16 || s.UI.FPS != 30 || len(s.Warnings) > 0 {
			t.Errorf("got %+v", s)
		}
	}
}

func TestSettingsAreLaidOverTheDefaults(t *testing.T) {
	s := loadText(t, sample)
	want := Defaults().Limits
	want.IdleTimeout, want.WorkTime, want.DailyCost = time.Second, 0, 20
	if s.Limits != want || s.Models.Subagent != "" || !slices.Equal(s.Models.Fallbacks, []string{"openai/gpt-5-mini"}) || len(s.Warnings) > 0 {
		t.Errorf("got %+v", s)
	}
	if want := (Rules{{"*", "*", Allow}, {"bash", "git push*", Ask}}); !slices.Equal(s.Permissions, want) {
		t.Errorf("got %v, want %v", s.Permissions, want)
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	paths, dir := userWith(t, sample), t.TempDir()
	want := mustLoad(t, paths, dir)
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + sample, "CRLF": crlf, "CR": strings.ReplaceAll(sample, "\n", "\r"), "UTF-16LE": little, "UTF-16BE": big,
		"fences": "---\n" + sample + "---\n", "no-break spaces": strings.ReplaceAll(sample, " ", "\u00a0"), "no last newline": strings.TrimSpace(sample),
	} {
		write(t, paths.File(), text)
		if got := mustLoad(t, paths, dir); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnchorsAndMergesAreFollowed(t *testing.T) {
	s := loadText(t, "providers:\n  a: &server {api: anthropic, base_url: 'http://a'}\n  b: {<<: *server, base_url: 'http://b'}\n")
	if got := s.Providers["b"]; got.API != Anthropic || got.BaseURL != "http://b" {
		t.Errorf("got %+v", got)
	}
}

func TestErrorsNameTheLineAndTheRemedy(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for text, want := range map[string]string{
		"limits:\n  idle_timeout: 90\n":                               ":2: limits.idle_timeout must be a duration with its unit",
		"limits:\n  work_time: -1h\n":                                 ":2: limits.work_time must be",
		"limits:\n  concurrency: 0\n":                                 ":2: limits.concurrency must be a whole number from 1 to 1024",
		"limits:\n  daily_cost: 2,50\n":                               ":2: limits.daily_cost must be a number of dollars",
		"limits:\n  daily_cost: NaN\n":                                ":2: limits.daily_cost must be",
		"limits:\n  max_tokens: 200.000\n":                            ":2: limits.max_tokens must be a whole number",
		"limits: 4\n":                                                 ":1: limits must be a mapping",
		"```yaml\ndriver: pi\n```\n":                                  ":1: not valid YAML: found character that cannot start any token; remove the ``` lines",
		"ui: {}\ndriver: \x1b[1mpi\n":                                 ":2: not valid YAML: control characters are not allowed; remove them",
		"- driver\n":                                                  ":1: the file must be a mapping",
		"\ndriver: cluade\n":                                          `:2: driver must be builtin, pi, claude, codex, gemini, opencode, qwen, copilot, cursor or goose, not "cluade"; did you mean "claude"?`,
		"ui:\n  mouse: maybe\n":                                       ":2: ui.mouse must be true or false",
		"driver: pi\nlimits:\n\tconcurrency: 2\n":                     ":3: not valid YAML",
		"driver: pi\nmodels:\n  allow: [a, b\nui:\n  fps: 1\n":        ":3: not valid YAML",
		"limits:\n  max_turns: 1\n  max_cost: 1\n concurrency: 2\n":   ":4: not valid YAML",
		"permissions:\n  *: allow\n":                                  "put quotes around text that starts with *",
		"driver: pi\nui: {}\ndriver: codex\n":                         `:3: "driver" is given twice, here and on line 1`,
		"driver: pi\n---\nlimits: {daily_cost: 1}\n":                  ":2: a second YAML document",
		"driver: pi\n# caf\xe9\n":                                     ":2: not UTF-8",
		"permissions:\n  bash: {rm: denny}\n":                         `:2: the permission for "bash" must be allow, ask or deny, not "denny"; did you mean "deny"?`,
		"permissions:\n  bash:\n":                                     ":2: the permission for",
		"providers:\n  local: {api: openai-chat}\n":                   ":2: providers.local needs a base_url",
		"providers:\n  local:\n    base_url: localhost:80\n":          ":3: providers.local.base_url must be a URL",
		"providers:\n  openai:\n    models: {x: {price: {input: 1}}}": ":3: providers.openai.models.x.price needs both",
		"mcp_servers:\n  docs: {args: [x]}\n":                         ":2: mcp_servers.docs needs either a command or a url",
		"a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40):     ":1: nested deeper than the limit of 32",
		"a: &a [*a]\n":                                                "limit of 32",
		"a: &a " + strings.Repeat("x", 1<<19) + "\npass_env: [" + strings.Repeat("*a,", 9) + "]": "limit of 4 MiB",
		bomb:                                    "limit of 100000 values",
		strings.Repeat("#", document.MaxSize+1): ": larger than the limit of 1 MiB",
	} {
		paths := userWith(t, text)
		_, err := Load(paths, t.TempDir())
		wantText(t, err, paths.File(), want)
	}
}

func TestAKeyPastedIntoTheSettingsIsNotRepeated(t *testing.T) {
	_, err := Load(userWith(t, "providers:\n  openai:\n    api_key_env: sk-secret\n"), t.TempDir())
	wantText(t, err, ":3:", "not the key itself")
	s := loadText(t, "providers:\n  openai:\n    api_key: sk-secret\n")
	wantText(t, s.Warnings, `did you mean "api_key_env"`)
	if strings.Contains(fmt.Sprint(err, s.Warnings), "sk-secret") {
		t.Errorf("the key shows in %v %v", err, s.Warnings)
	}
}

func TestAFIFOIsRefusedWithoutWaiting(t *testing.T) {
	paths := Paths{Config: t.TempDir()}
	if err := syscall.Mkfifo(paths.File(), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load(paths, t.TempDir())
	wantText(t, err, "not a regular file")
}

func TestUnknownKeysAreWarnings(t *testing.T) {
	s := loadText(t, "limits:\n  concurency: 2\n  max_turns: 3\ndaily_cost: 5\ndrivers: {cluade: {default: x}}\npermissions: {bsah: deny}\n")
	wantText(t, s.Warnings,
		`config.yaml:2: unknown setting "limits.concurency" is ignored; did you mean "concurrency"?`,
		`config.yaml:4: unknown setting "daily_cost" is ignored; it belongs under limits`,
		`config.yaml:5: unknown setting "drivers.cluade" is ignored; did you mean "claude"?`,
		`config.yaml:6: permissions has a rule for "bsah"`)
	if s.Limits.MaxTurns != 3 {
		t.Errorf("got %+v", s.Limits)
	}
}

func TestPathsInTheSettingsBecomeAbsolute(t *testing.T) {
	paths := userWith(t, "agents: {dirs: [~/team, more, /abs]}\nworktree: {root: ~/trees, no_changes: off}\n")
	s := mustLoad(t, paths, t.TempDir())
	want := []string{"/home/demo/team", filepath.Join(paths.Config, "more"), "/abs"}
	if !slices.Equal(s.Agents.Dirs, want) || s.Worktree.Root != "/home/demo/trees" || s.Worktree.NoChanges != "off" {
		t.Errorf("got %+v %+v", s.Agents, s.Worktree)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Add("providers: {a: , openai: {models: [x]}}\nmcp_servers: {a: }\nagents: {overrides: {a: }}\n")
	f.Fuzz(func(t *testing.T, text string) {
		top, err := document.Parse("f", text)
		if err == nil {
			err = Defaults().overlay(Paths{}, &decoder{file: "f"}, top, "/")
		}
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("the error does not name the file: %v", err)
		}
	})
}
