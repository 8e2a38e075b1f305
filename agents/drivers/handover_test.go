package drivers_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/config"
)

const (
	savedPi     = "pi/sessions/--work-shop--/2026-03-02T09-00-00-000Z_p1.jsonl"
	savedClaude = "claude/projects/-work-shop/c1.jsonl"
	savedCodex  = "codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-"
)

// savedHome is a copy of the three CLIs' folders in testdata/saved.
type savedHome struct {
	testing.TB
	dir string
	env config.Env
}

func newSavedHome(tb testing.TB) savedHome {
	dir := filepath.Join(tb.TempDir(), "it's [a] home")
	h := savedHome{tb, dir, config.Env{"PI_CODING_AGENT_DIR=" + dir + "/pi", "CLAUDE_CONFIG_DIR=" + dir + "/claude", "CODEX_HOME=" + dir + "/codex"}}
	h.ok(os.CopyFS(dir, os.DirFS("testdata/saved")))
	return h
}

func (h savedHome) ok(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h savedHome) path(name string) string { return filepath.Join(h.dir, name) }

func (h savedHome) read(name string) []byte {
	data, err := os.ReadFile(h.path(name))
	h.ok(err)
	return data
}

func (h savedHome) write(name, text string) {
	h.ok(os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	h.ok(os.WriteFile(h.path(name), []byte(text), 0o600))
}

func (h savedHome) list() (found, warnings []string) {
	for _, driver := range []string{"pi", "claude", "codex"} {
		conversations, faults := drivers.HandoverOf(driver).List(h.env, func(string) bool { return true })
		warnings = append(warnings, faults...)
		for _, c := range conversations {
			found = append(found, fmt.Sprintf("%s %s %s %s %v", c.Driver, c.Session, c.Cwd, c.Title, c.Live))
		}
	}
	return found, warnings
}

// retell sums up each event in a few words.
func (h savedHome) retell(driver, path string, lines int) string {
	events, err := drivers.HandoverOf(driver).Retell(agents.Spec{Settings: config.Defaults()}, agents.Bookmark{File: path, Lines: lines})
	h.ok(err)
	var told []string
	for _, event := range events {
		if text := inBrief(event); text != "" {
			told = append(told, strings.ReplaceAll(strings.TrimSpace(text), path, "FILE"))
		}
	}
	return strings.Join(told, " | ")
}

func inBrief(event artifacts.Event) string {
	switch {
	case event.Receipt != nil:
		return "> " + event.Receipt.Message.Text
	case event.Assistant != nil && event.Assistant.Cut:
		return event.Assistant.Text() + " (cut)"
	case event.Assistant != nil:
		return event.Assistant.Text()
	case event.ToolEnd != nil:
		return event.ToolEnd.Name + " " + event.ToolEnd.Subject + " " + event.ToolEnd.Note
	case event.Usage != nil && event.Usage.CostUSD != nil:
		return fmt.Sprintf("%d for $%.2f", event.Usage.Tokens(), *event.Usage.CostUSD)
	case event.Usage != nil:
		return fmt.Sprintf("%d unpriced", event.Usage.Tokens())
	case event.Compaction != nil:
		return "compacted"
	case event.Notice != nil:
		return event.Notice.Text
	case event.Handle != nil:
		return event.Handle.ID
	}
	return ""
}

func TestTheTableSaysWhichDriversHandOver(t *testing.T) {
	for _, driver := range config.KnownDrivers() {
		if has := drivers.HandoverOf(driver.Name) != nil; has != driver.HandsOver {
			t.Errorf("%s has a hand-over: %v, and its row says %v", driver.Name, has, driver.HandsOver)
		}
	}
}

func TestOnlyWhatAPersonBeganIsListed(t *testing.T) {
	h := newSavedHome(t)
	h.write("claude/sessions/1.json", fmt.Sprintf(`{"pid": %d, "sessionId": "c1"}`, os.Getpid()))
	h.write("codex/thread-writer-locks/x1.lock", "")
	h.write("codex/thread-writer-locks/x2.lock", "")
	lock, err := filelock.Open(h.path("codex/thread-writer-locks/x2.lock"), filelock.Exclusive)
	h.ok(err)
	defer filelock.Release(lock)
	found, warnings := h.list()
	want := []string{
		"pi p1 /work/shop Tea prices false", "claude c1 /work/shop Tea prices true",
		"codex x1 /work/shop Tea prices false", "codex x2 /work/shop Check it true", "codex x4 /work/site List the pages false",
	}
	if !slices.Equal(found, want) || len(warnings) > 0 {
		t.Errorf("got %q with the warnings %q, want %q", found, warnings, want)
	}
}

func TestADamagedFileIsSkippedByName(t *testing.T) {
	for _, damage := range []string{"\x00\x01junk\n", `{"type":"session","id":"torn`, "[]\n\xff\n"} {
		h := newSavedHome(t)
		names := []string{"pi/sessions/a/bad.jsonl", "claude/projects/a/bad.jsonl", savedCodex + "bad.jsonl"}
		for _, name := range names {
			h.write(name, damage)
		}
		found, warnings := h.list()
		if len(found) != 5 || len(warnings) != len(names) {
			t.Fatalf("with %q, got %q and the warnings %q", damage, found, warnings)
		}
		for i, name := range names {
			if !strings.Contains(warnings[i], h.path(name)) {
				t.Errorf("%q does not name %s", warnings[i], name)
			}
		}
	}
}

func TestAnIDThatCouldBeAFlagIsNotListed(t *testing.T) {
	h := newSavedHome(t)
	h.write(savedPi, strings.Replace(string(h.read(savedPi)), `"id":"p1"`, `"id":"--help"`, 1))
	if found, warnings := h.list(); len(found) != 4 || len(warnings) != 1 {
		t.Errorf("got %q and the warnings %q", found, warnings)
	}
}

func TestRetelling(t *testing.T) {
	h := newSavedHome(t)
	h.write("killed/c1.jsonl", strings.Replace(string(h.read(savedClaude)), `"totalCostUSD":3,`, "torn", 1)+`{"type":"user","message":{"content":"tor`)
	for _, test := range []struct {
		driver, file string
		lines        int
		want         string
	}{
		{"pi", savedPi, 0, "> Add a price | 110 for $0.25 | write prices.txt +1 −0 | Added. | 125 for $0.50 | > !ls | compacted | > And coffee | I will (cut) | e10@FILE"},
		{"pi", savedPi, 4, "Added. | 125 for $0.50 | > !ls | compacted | > And coffee | I will (cut) | e10@FILE"},
		{"pi", savedPi, 11, ""},
		{"claude", savedClaude, 0, "> Add a price | Writing. | 100 for $0.38 | write prices.txt +1 −0 | Added. | 300 for $1.12 | > /review prices | 400 for $1.50 | bash sleep 9 cut | > And coffee | c1@u5"},
		{"claude", savedClaude, 10, "> /review prices | 400 for $2.00 | bash sleep 9 cut | > And coffee | c1@u5"},
		{"claude", savedClaude, 17, ""},
		{"claude", "killed/c1.jsonl", 10, "> /review prices | 400 unpriced | bash sleep 9 cut | > And coffee | FILE has damaged lines, so the transcript lacks 1 of its entries | c1@u5"},
		{"codex", savedCodex + "x1.jsonl", 9, "> !ls | x1@turn2"},
		{"codex", savedCodex + "x2.jsonl", 0, "> Add a price | 110 unpriced | write /work/shop/prices.txt +1 −0 | Added. | > Check it | bash false exit 1 | x2@turn3"},
		{"codex", savedCodex + "x4.jsonl", 0, "> List the pages | bash ls | One page. | 55 unpriced | x4@"},
	} {
		if got := h.retell(test.driver, h.path(test.file), test.lines); got != test.want {
			t.Errorf("%s after %d lines:\n got %s\nwant %s", test.file, test.lines, got, test.want)
		}
	}
}

func TestACopyEndsAtItsHandleAndIsNotListed(t *testing.T) {
	h := newSavedHome(t)
	before, _ := h.list()
	originals := slices.Concat(h.read(savedPi), h.read(savedClaude))
	spec := agents.Spec{Dir: h.path("run"), Env: h.env, Settings: config.Defaults(), Launch: artifacts.Launch{Cwd: "/work/copy"}}

	spec.Handle = "e5@" + h.path(savedPi)
	handle, err := drivers.HandoverOf("pi").Copy(t.Context(), spec)
	h.ok(err)
	copied := string(h.read("run/pi.jsonl"))
	if handle != "e5@"+h.path("run/pi.jsonl") || strings.Count(copied, "\n") != 6 || !strings.Contains(copied, `"/work/copy"`) || strings.Contains(copied, `"p1"`) {
		t.Errorf("pi's copy has the handle %s, and holds:\n%s", handle, copied)
	}

	spec.Handle = "c1@a3"
	handle, err = drivers.HandoverOf("claude").Copy(t.Context(), spec)
	h.ok(err)
	copied = string(h.read("claude/projects/-work-shop/" + strings.TrimSuffix(handle, "@a3") + ".jsonl"))
	if strings.Count(copied, "\n") != 8 || strings.Contains(copied, `"c1"`) {
		t.Errorf("claude's copy has the handle %s, and holds:\n%s", handle, copied)
	}

	if after, _ := h.list(); !slices.Equal(after, before) || !bytes.Equal(slices.Concat(h.read(savedPi), h.read(savedClaude)), originals) {
		t.Errorf("the originals have changed, or the list has: %q", after)
	}
}

func TestPisCopyHoldsNoKey(t *testing.T) {
	const key = "made-up-key-0123456789"
	h := newSavedHome(t)
	h.write(savedPi, strings.Replace(string(h.read(savedPi)), "Written", key, 1))
	spec := agents.Spec{Dir: h.path("run"), Env: h.env.With("OPENAI_API_KEY", key), Settings: config.Defaults(), Handle: "@" + h.path(savedPi)}
	_, err := drivers.HandoverOf("pi").Copy(t.Context(), spec)
	h.ok(err)
	if copied := string(h.read("run/pi.jsonl")); strings.Contains(copied, key) || !strings.Contains(string(h.read(savedPi)), key) {
		t.Errorf("the original has lost the key, or the copy has it:\n%s", copied)
	}
}

func FuzzSavedConversation(f *testing.F) {
	seeds := newSavedHome(f)
	for _, name := range []string{savedPi, savedClaude, savedCodex + "x1.jsonl", savedCodex + "x2.jsonl", savedCodex + "x4.jsonl"} {
		f.Add(string(seeds.read(name)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		h := newSavedHome(t)
		for driver, name := range map[string]string{"pi": savedPi, "claude": savedClaude, "codex": savedCodex + "x1.jsonl"} {
			h.write(name, text)
			events, err := drivers.HandoverOf(driver).Retell(agents.Spec{Settings: config.Defaults()}, agents.Bookmark{File: h.path(name)})
			h.ok(err)
			var status artifacts.Status
			for _, event := range events {
				status.Apply(event)
			}
			if len(status.OpenCalls) > 0 || len(status.Pending) > 0 || len(events) > 0 && events[len(events)-1].Handle == nil {
				t.Errorf("%s leaves something open, or has no handle: %+v", driver, status)
			}
		}
		h.list()
	})
}

// BenchmarkListAThousand has files of the sizes that one real turn makes.
func BenchmarkListAThousand(b *testing.B) {
	filler := func(size int) string { return strings.Repeat(`Some words.\n`, size/13) }
	for _, cli := range []struct {
		driver, sample, name, before string
		size                         int
	}{
		{"pi", savedPi, "pi/sessions/many/%d.jsonl", "Help the user", 6 << 10},
		{"claude", savedClaude, "claude/projects/many/%d.jsonl", "Writing.", 160 << 10},
		{"codex", savedCodex + "x1.jsonl", savedCodex + "%d.jsonl", "Say ", 22 << 10},
	} {
		b.Run(cli.driver, func(b *testing.B) {
			h := newSavedHome(b)
			text := strings.Replace(string(h.read(cli.sample)), cli.before, filler(cli.size)+cli.before, 1)
			for i := range 1000 {
				h.write(fmt.Sprintf(cli.name, i), text)
			}
			for b.Loop() {
				if found, _ := drivers.HandoverOf(cli.driver).List(h.env, func(string) bool { return true }); len(found) < 1000 {
					b.Fatalf("found %d", len(found))
				}
			}
		})
	}
}
