package schedule_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/agent-muster/muster/runtime/internal/schedule"
)

// fleet is a Launcher whose runs are their names.
type fleet struct {
	mu   sync.Mutex
	runs []string
	busy bool
	// before and after are called around a launch. An error from before refuses it.
	before func() error
	after  func()
}

func (f *fleet) Launch(_ context.Context, _ json.RawMessage, name string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.before != nil {
		if err := f.before(); err != nil {
			return "", err
		}
	}
	f.runs = append(f.runs, name)
	if f.after != nil {
		f.after()
	}
	return name, nil
}

func (f *fleet) Find(name string) (string, error) {
	if slices.Contains(f.runs, name) {
		return name, nil
	}
	return "", nil
}

func (f *fleet) Busy(string) bool { return f.busy }

// story is one schedule, and a clock that the test sets.
type story struct {
	*testing.T
	fleet
	book schedule.Book
}

func moment(text string) time.Time {
	at, err := time.Parse("2006-01-02 15:04 -07", text)
	if err != nil {
		panic(err)
	}
	return at
}

func begin(t *testing.T, when schedule.When, now string, skipMissed bool) *story {
	s := &story{T: t, book: schedule.Open(t.TempDir())}
	rule, err := schedule.Parse(when, moment(now))
	s.ok(err)
	_, err = s.book.Add(t.Context(), schedule.Entry{Name: "job", Rule: rule, Job: json.RawMessage("{}"), SkipMissed: skipMissed}, moment(now))
	s.ok(err)
	return s
}

func (s *story) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *story) entry() schedule.Entry {
	entry, err := s.book.Find("job")
	s.ok(err)
	return entry
}

// at fires what is due at a time, and checks the outcomes.
func (s *story) at(now string, want ...schedule.Outcome) {
	s.Helper()
	fired, err := s.book.FireDue(s.Context(), moment(now), &s.fleet)
	s.ok(err)
	var got []schedule.Outcome
	for _, one := range fired {
		got = append(got, one.Firing.Outcome)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("at %s the firings are %v, want %v", now, got, want)
	}
}

func (s *story) nextIs(want string) {
	s.Helper()
	if got := s.entry().Next; !got.Equal(moment(want)) {
		s.Fatalf("the next time is %v, want %s", got, want)
	}
}

func TestTimesAreReadAsPeopleWriteThem(t *testing.T) {
	for when, want := range map[schedule.When]string{
		{At: "18:30"}:                        "2030-03-09 18:30 -05",
		{At: "9AM"}:                          "2030-03-10 09:00 -04",
		{At: "02:30"}:                        "2030-03-10 03:00 -04",
		{At: "2030-11-03 01:30"}:             "2030-11-03 01:30 -04",
		{At: " 2030-04-01T08:00:00+02:00 "}:  "2030-04-01 08:00 +02",
		{At: "+90m"}:                         "2030-03-09 13:30 -05",
		{At: "in 2d"}:                        "2030-03-11 12:00 -05",
		{Every: "1w"}:                        "2030-03-16 12:00 -05",
		{Cron: "0  9 * * mon-fri"}:           "2030-03-11 09:00 -04",
		{Cron: "0 9 * * 7"}:                  "2030-03-10 09:00 -04",
		{Cron: "0 9 * * 5-7"}:                "2030-03-10 09:00 -04",
		{Cron: "0 9 * * 3,7"}:                "2030-03-10 09:00 -04",
		{Cron: "0 9 * * mon-7/2"}:            "2030-03-10 09:00 -04",
		{Cron: "0 9 * * 2-7/2"}:              "2030-03-12 09:00 -04",
		{Cron: "@daily"}:                     "2030-03-10 00:00 -05",
		{Cron: "TZ=Asia/Tokyo 0 9 * * *"}:    "2030-03-10 09:00 +09",
		{Cron: "CRON_TZ=UTC */20 * * * *\n"}: "2030-03-09 17:20 +00",
	} {
		when.Zone = "America/New_York"
		t.Run(when.At+when.Every+when.Cron, func(t *testing.T) { begin(t, when, "2030-03-09 12:00 -05", false).nextIs(want) })
	}
}

func TestBadRulesAreRefusedWithTheReason(t *testing.T) {
	for when, want := range map[schedule.When]string{
		{}:                                     "exactly one",
		{At: "18:00", Every: "1h"}:             "exactly one",
		{At: "2029-01-01 10:00"}:               "has passed",
		{At: "9999-01-01"}:                     "ten years",
		{At: "soon"}:                           "not a time",
		{Every: "5"}:                           "not a span",
		{Every: "-1h"}:                         "not a span",
		{Every: "NaNd"}:                        "not a span",
		{Every: "1e300w"}:                      "not a span",
		{Cron: "TZ=UTC"}:                       "is wrong",
		{Cron: "TZ=UTC TZ=UTC"}:                "is wrong",
		{Cron: "TZ=Mars/Base 0 9 * * *"}:       "time zone",
		{Cron: "0 9 * * 8"}:                    "is wrong",
		{Cron: "0 0 30 2 *"}:                   "names no day",
		{Cron: "0 0 0 * * *"}:                  "is wrong",
		{Cron: "@every 1h"}:                    "use --every",
		{Cron: strings.Repeat("1,", 600) + ""}: "longer than",
	} {
		if _, err := schedule.Parse(when, moment("2030-03-09 12:00 +00")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+.40v gives %v, want %q", when, err, want)
		}
	}
}

func TestDaylightSavingNeitherLosesNorDoublesAFiring(t *testing.T) {
	for _, row := range []struct {
		cron, zone, from string
		hours            int
		want             []string
	}{
		{"30 2 * * *", "America/New_York", "2030-03-09 12:00 -05", 48, []string{"2030-03-10 03:00 -04", "2030-03-11 02:30 -04"}},
		{"30 2 * * *", "Europe/Paris", "2030-03-30 12:00 +01", 48, []string{"2030-03-31 03:00 +02", "2030-04-01 02:30 +02"}},
		{"30 1 * * *", "America/New_York", "2030-11-02 12:00 -04", 48, []string{"2030-11-03 01:30 -04", "2030-11-04 01:30 -05"}},
		{"30 2 * * *", "Europe/Paris", "2030-10-26 12:00 +02", 48, []string{"2030-10-27 02:30 +02", "2030-10-28 02:30 +01"}},
		{"0,30 2,3 * * *", "America/New_York", "2030-03-10 00:00 -05", 6, []string{"2030-03-10 03:00 -04", "2030-03-10 03:30 -04"}},
		{"0 0 * * *", "America/Santiago", "2030-09-07 12:00 -04", 24, []string{"2030-09-08 01:00 -03"}},
		{"30 * * * *", "America/New_York", "2030-11-03 01:00 -04", 3, []string{"2030-11-03 01:30 -04", "2030-11-03 01:30 -05", "2030-11-03 02:30 -05"}},
	} {
		t.Run(row.cron+" "+row.from, func(t *testing.T) {
			s := begin(t, schedule.When{Cron: row.cron, Zone: row.zone}, row.from, false)
			for step := range row.hours * 6 {
				_, err := s.book.FireDue(t.Context(), moment(row.from).Add(time.Duration(step)*10*time.Minute), &s.fleet)
				s.ok(err)
			}
			history := s.entry().History
			if !slices.EqualFunc(history, row.want, func(got schedule.Firing, want string) bool {
				return got.Outcome == schedule.Launched && got.Due.Equal(moment(want)) && got.At.Equal(got.Due)
			}) {
				t.Fatalf("it fired %v, want %v", history, row.want)
			}
		})
	}
}

func TestOnlyTheLatestFiringIsMadeUp(t *testing.T) {
	for _, when := range []schedule.When{{Every: "1m"}, {Cron: "* * * * *", Zone: "UTC"}} {
		s := begin(t, when, "2030-01-01 00:00 +00", false)
		s.at("2099-06-01 12:00 +00", schedule.Missed, schedule.Launched)
		s.at("2099-06-01 12:00 +00")
		s.nextIs("2099-06-01 12:01 +00")
	}
}

func TestNoFiringIsMadeUpIfSoSet(t *testing.T) {
	s := begin(t, schedule.When{Every: "1h"}, "2030-01-01 00:00 +00", true)
	s.at("2030-01-01 01:30 +00", schedule.Missed)
	s.at("2030-01-01 02:03 +00", schedule.Launched)
}

func TestClockThatStepsBackFiresNothingTwice(t *testing.T) {
	s := begin(t, schedule.When{Cron: "0 * * * *", Zone: "UTC"}, "2030-01-01 08:30 +00", false)
	s.at("2030-01-01 09:00 +00", schedule.Launched)
	s.at("2030-01-01 08:10 +00")
	s.at("2030-01-01 09:00 +00")
	s.at("2030-01-01 10:00 +00", schedule.Launched)
}

func TestClockThatWasYearsAheadDoesNotSilenceASchedule(t *testing.T) {
	s := begin(t, schedule.When{Every: "1h"}, "2030-01-01 08:00 +00", false)
	s.at("2040-01-01 09:00 +00", schedule.Missed, schedule.Launched)
	s.at("2030-01-01 07:10 +00")
	s.nextIs("2030-01-01 08:00 +00")
	s.at("2030-01-01 08:00 +00", schedule.Launched)
}

func TestFiringIsSkippedWhileTheLastRuns(t *testing.T) {
	s := begin(t, schedule.When{Every: "1h"}, "2030-01-01 00:00 +00", false)
	s.busy = true
	s.at("2030-01-01 01:00 +00", schedule.Launched)
	s.at("2030-01-01 02:00 +00", schedule.Skipped)
	s.at("2030-01-01 03:00 +00", schedule.Skipped)
	s.busy = false
	s.at("2030-01-01 03:01 +00")
	s.at("2030-01-01 04:00 +00", schedule.Launched)
	if history := s.entry().History; len(history) != 3 || history[1].Repeats != 1 {
		t.Fatalf("the history is %v, want the two skips as one", history)
	}
}

func TestFailedLaunchStaysDue(t *testing.T) {
	s := begin(t, schedule.When{At: "+1h", Zone: "UTC"}, "2030-01-01 00:00 +00", false)
	s.before = func() error { return errors.New("no key") }
	s.at("2030-01-01 01:00 +00", schedule.Failed)
	s.at("2030-01-01 01:01 +00", schedule.Failed)
	s.before = nil
	s.at("2030-01-01 09:00 +00", schedule.Launched)
	s.at("2031-01-01 09:00 +00")
	if entry := s.entry(); len(entry.History) != 2 || entry.History[0].Reason != "no key" || !entry.Next.IsZero() {
		t.Fatalf("the schedule is %+v", entry)
	}
}

func TestPausedTimesAreNotMadeUp(t *testing.T) {
	s := begin(t, schedule.When{Every: "1h"}, "2030-01-01 00:00 +00", false)
	_, err := s.book.SetPaused(t.Context(), "job", true, moment("2030-01-01 00:10 +00"))
	s.ok(err)
	s.at("2030-01-01 01:00 +00")
	_, err = s.book.SetPaused(t.Context(), "job", false, moment("2030-01-01 05:10 +00"))
	s.ok(err)
	s.at("2030-01-01 05:11 +00")
	s.at("2030-01-01 06:00 +00", schedule.Launched)
}

func TestCallersAtOnceLaunchOneRun(t *testing.T) {
	s := begin(t, schedule.When{Every: "1h"}, "2030-01-01 00:00 +00", false)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := s.book.FireDue(t.Context(), moment("2030-01-01 01:00 +00"), &s.fleet); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if len(s.runs) != 1 {
		t.Fatalf("the runs are %v, want one", s.runs)
	}
}

func TestCrashAroundALaunchLeavesOneRun(t *testing.T) {
	for _, launched := range []bool{false, true} {
		s := begin(t, schedule.When{Every: "1h"}, "2030-01-01 00:00 +00", false)
		s.after = runtime.Goexit
		if !launched {
			s.before = func() error { runtime.Goexit(); return nil }
		}
		var caller sync.WaitGroup
		caller.Go(func() { _, _ = s.book.FireDue(t.Context(), moment("2030-01-01 01:00 +00"), &s.fleet) })
		caller.Wait()
		s.before, s.after = nil, nil
		s.at("2030-01-01 01:01 +00", schedule.Launched)
		if entry := s.entry(); len(s.runs) != 1 || entry.LastRun != s.runs[0] {
			t.Fatalf("the runs are %v, and the schedule %+v", s.runs, entry)
		}
		s.nextIs("2030-01-01 02:00 +00")
	}
}

func TestUnreadableFileHoldsUpNoOtherSchedule(t *testing.T) {
	s := begin(t, schedule.When{Every: "1h"}, "2030-01-01 00:00 +00", false)
	s.ok(os.WriteFile(filepath.Join(s.book.Dir(), "torn.json"), []byte(`{"format":1,"id`), 0o600))
	s.ok(os.WriteFile(filepath.Join(s.book.Dir(), "later.json"), []byte(`{"format":3,"rule":7}`), 0o600))
	fired, err := s.book.FireDue(t.Context(), moment("2030-01-01 01:00 +00"), &s.fleet)
	if said := fmt.Sprint(err); len(fired) != 1 || !strings.Contains(said, "remove torn") || !strings.Contains(said, "newer muster") {
		t.Fatalf("it fired %v, with the error %v", fired, err)
	}
	_, err = s.book.Remove(t.Context(), "torn")
	s.ok(err)
}

// asCronReadsIt is the command that Debian's cron gives the shell for a line.
func asCronReadsIt(line string) string {
	const mark = "\x00"
	command, _, _ := strings.Cut(strings.NewReplacer(`\\`, `\`, `\%`, mark).Replace(strings.TrimPrefix(line, "* * * * * ")), "%")
	return strings.ReplaceAll(command, mark, "%")
}

func TestCrontabLineSurvivesCronAndTheShell(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `My Work it's ü 100% \% \\ $HOME "x"`)
	tab := schedule.Crontab{
		Program: filepath.Join(dir, "muster"), Env: []string{"MUSTER_HOME=" + dir},
		EnvFile: filepath.Join(dir, "cron.env"), Log: filepath.Join(dir, "cron.log"),
	}
	line, err := tab.Line()
	if err := errors.Join(err, os.Mkdir(dir, 0o700), os.WriteFile(tab.EnvFile, []byte("KEY=placeholder\n"), 0o600),
		os.WriteFile(tab.Program, []byte("#!/bin/sh\nprintf '%s|' \"$@\" \"$MUSTER_HOME\" \"$KEY\"\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", asCronReadsIt(line))
	shell.Env = []string{}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", line, err, output)
	}
	if log, _ := os.ReadFile(tab.Log); string(log) != "schedule|run-due|"+dir+"|placeholder|" {
		t.Fatalf("the program was given %q", log)
	}
	tab.Program += "\n* * * * * other"
	if _, err := tab.Line(); err == nil {
		t.Fatal("a path with a line break made a line")
	}
}
