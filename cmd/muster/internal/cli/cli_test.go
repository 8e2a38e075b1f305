package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime"
)

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	for _, cmd := range allCommands() {
		var stdout, stderr strings.Builder
		// With no HOME, the fleet cannot be opened: help must not need it.
		status := Main(t.Context(), Process{Args: append(strings.Fields(cmd.name), "--help"), Stdout: &stdout, Stderr: &stderr})
		_, examples, _ := strings.Cut(stdout.String(), "\nExamples:\n")
		if status != 0 || stderr.Len() > 0 || !strings.Contains(examples, cmd.path()) {
			t.Errorf("%s --help: status %d\n%s%s", cmd.path(), status, &stdout, &stderr)
		}
	}
}

func TestHelpSplitsNoWord(t *testing.T) {
	for _, cmd := range allCommands() {
		if got, want := strings.Fields(wrap(cmd.about)), strings.Fields(cmd.about); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", cmd.path(), got, want)
		}
	}
}

func TestTheOverviewNamesEveryCommandOnOneScreen(t *testing.T) {
	const screenRows = 40
	help := dashboardCommand().help()
	lines := strings.Split(help, "\n")
	if len(lines) > screenRows {
		t.Errorf("the help has %d lines, want at most %d", len(lines), screenRows)
	}
	for _, line := range lines {
		if ansi.StringWidth(line) > helpWidth {
			t.Errorf("%q is wider than %d", line, helpWidth)
		}
	}
	_, named, _ := strings.Cut(overview(), "All commands")
	for _, name := range commandNames() {
		if !slices.Contains(strings.Fields(named), name) {
			t.Errorf("the help does not name %s", name)
		}
	}
}

func TestExamplesAreValidCommands(t *testing.T) {
	invocation := regexp.MustCompile(`(?m)(?:^|[ (])muster((?: +(?:"[^"]*"|'[^']*'|[^ "|>)#\n]+))*)`)
	word := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	var examples []string
	for _, cmd := range append(allCommands(), dashboardCommand()) {
		examples = append(examples, cmd.examples...)
	}
	pages, _ := filepath.Glob("../../../../docs/*.md") // The pattern is well formed.
	for _, path := range append(pages, "../../../../README.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
			examples = append(examples, strings.ReplaceAll(block[1], "\\\n", ""))
		}
	}
	// Adding a server to a CLI names it muster, which is no call of muster.
	text := regexp.MustCompile(`mcp add .* -- `).ReplaceAllString(strings.Join(examples, "\n"), "")
	for _, match := range invocation.FindAllStringSubmatch(text, -1) {
		words := word.FindAllString(match[1], -1)
		for i := range words {
			words[i] = strings.Trim(words[i], "'")
		}
		cmd, words := pick(words)
		flags, _ := cmd.prepare()
		operands, err := flags.parse(words)
		if err = errors.Join(err, cmd.checkOperands(operands)); err != nil {
			t.Errorf("%s: %v", match[0], err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left on device") }

func TestOutputThatCannotBeWrittenFails(t *testing.T) {
	var stderr strings.Builder
	status := Main(t.Context(), Process{Args: []string{"--version"}, Stdout: fullDisk{}, Stderr: &stderr})
	if status != 1 || !strings.Contains(stderr.String(), "no space left") {
		t.Errorf("got status %d and %q", status, &stderr)
	}
}

func TestTablesLineUpInCells(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "店", "👩‍👩‍👧", "e\u0301", "1️⃣", "\t", "\n", "\x1b[31m", " "})
	cell := rapid.Map(rapid.SliceOfN(pieces, 0, 8), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		var rows [][]string
		for _, name := range rapid.SliceOfN(cell, 1, 5).Draw(t, "names") {
			rows = append(rows, []string{name, "|" + strings.Repeat(cell.Draw(t, "task"), 9)})
		}
		width := rapid.IntRange(40, 120).Draw(t, "width")
		lines := strings.Split(table(rows, width), "\n")
		if len(lines) != len(rows) {
			t.Fatalf("got %d lines for %d rows", len(lines), len(rows))
		}
		first, _, _ := strings.Cut(lines[0], "|")
		for _, line := range lines {
			if name, _, _ := strings.Cut(line, "|"); ansi.StringWidth(name) != ansi.StringWidth(first) || ansi.StringWidth(line) > width {
				t.Fatalf("%q is out of line with %q, or wider than %d", line, lines[0], width)
			}
		}
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("y\n", 512)), nil }

func TestReadText(t *testing.T) {
	largest := strings.Repeat("x", runtime.MaxText)
	for name, test := range map[string]struct {
		input         io.Reader
		want, wantErr string
	}{
		"UTF-16":           {input: strings.NewReader("\xff\xfe\xfc\x00\r\x00\n\x00b\x00"), want: "ü\nb"},
		"indented":         {input: strings.NewReader("\ta\n\n"), want: "\ta"},
		"at the limit":     {input: strings.NewReader(largest + "\r\n"), want: largest},
		"over the limit":   {input: strings.NewReader(largest + "x"), wantErr: "1 MiB"},
		"more after a gap": {input: strings.NewReader(largest + "\n\n\nx"), wantErr: "1 MiB"},
		"endless":          {input: endless{}, wantErr: "1 MiB"},
		"binary":           {input: strings.NewReader("\x89PNG\x00"), wantErr: "binary"},
	} {
		got, err := readText(test.input, "standard input")
		if got != test.want || (err != nil) != (test.wantErr != "") || err != nil && !strings.Contains(err.Error(), test.wantErr) {
			t.Errorf("%s: got %.20q, %v", name, got, err)
		}
	}
}

func TestShortDuration(t *testing.T) {
	for in, want := range map[string]string{"0s": "0s", "10s": "10s", "30m": "30m", "4m10s": "4m10s", "2h": "2h", "2h10m20s": "2h10m"} {
		d, err := time.ParseDuration(in)
		if got := shortDuration(d); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestNumbersAreReadAsPeopleWriteThem(t *testing.T) {
	flags, _ := replyCommand().prepare()
	if operands, err := flags.parse([]string{"cache", "-1", "--json"}); err != nil || !slices.Equal(operands, []string{"cache", "-1"}) {
		t.Errorf("a reply of -1 gives %q, %v", operands, err)
	}
	flags, _ = pruneCommand().prepare()
	if _, err := flags.parse([]string{"--keep", "010"}); err != nil || flags.Lookup("keep").Value.String() != "10" {
		t.Errorf("--keep 010 keeps %s runs (%v)", flags.Lookup("keep").Value, err)
	}
}

func TestDurationsAreReadAsSchedulesReadThem(t *testing.T) {
	for word, want := range map[string]time.Duration{"0": 0, "1h30m": 90 * time.Minute, "7d": 7 * day, "1.5d": 36 * time.Hour, "2w": 14 * day} {
		var got durationValue
		if err := got.Set(word); err != nil || time.Duration(got) != want {
			t.Errorf("%s: got %v, %v; want %v", word, time.Duration(got), err, want)
		}
	}
	for _, word := range []string{"", "5", "w", "-1d", "NaNd", "Infw", "1e9w", "1h2d"} {
		if got := new(durationValue); got.Set(word) == nil {
			t.Errorf("%q is read as %v", word, time.Duration(*got))
		}
	}
}

func TestPruneTellsOfAFaultOnce(t *testing.T) {
	fault := errors.New("run b: permission denied")
	pruned := runtime.Pruned{Kept: []runtime.KeptRun{{Run: "a", Reason: "it has unapplied work"}, {Run: "b", Reason: fault.Error()}}}
	if got, want := describePruned(pruned, false, errors.Join(fault)), "kept a: it has unapplied work\nkept b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDiscardDoesNotAskAboutARunWithNoWorktree(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(filepath.Join(home, "runs/c3ee"), os.DirFS("../../../../testdata/format1/builtin/runs/c3ee")); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	env := config.Env{"MUSTER_HOME=" + home, "HOME=" + home, "TMPDIR=" + home}
	status := Main(t.Context(), Process{Args: []string{"discard", "c3ee"}, Env: env, Stdout: io.Discard, Stderr: &stderr})
	if status != exitFailed || !strings.Contains(stderr.String(), "has no worktree") {
		t.Errorf("got status %d and %q", status, &stderr)
	}
}

func TestTheFleetsLineGivesEachStandingItsOwnGlyph(t *testing.T) {
	runs := []artifacts.Run{
		{State: artifacts.Running, Attention: artifacts.AttentionRequest},
		{State: artifacts.Running, Attention: artifacts.AttentionStalled},
		{State: artifacts.Parked, ResumeAt: time.Now()},
		{State: artifacts.Lost},
		{State: artifacts.Failed},
	}
	if got, want := fleetLine(runs), "◆ 1 needs you  ▲ 1 stalled  ‖ 1 parked  ◇ 1 lost  ✗ 1 failed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALeadingZeroDoesNotMakeANumberOctal(t *testing.T) {
	for flag, cmd := range map[string]command{"issue": addCommand(), "tries": runCommand(), "context": diffCommand()} {
		flags, _ := cmd.prepare()
		if _, err := flags.parse([]string{"--" + flag, "010"}); err != nil {
			t.Fatal(err)
		}
		if got := flags.Lookup(flag).Value.String(); got != "10" {
			t.Errorf("--%s 010 is read as %s, want 10", flag, got)
		}
	}
}
