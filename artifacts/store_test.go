package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type failer interface {
	Helper()
	Fatal(args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t failer, store *Store, id string, events ...Event) *Owner {
	t.Helper()
	owner, err := store.Create(Launch{ID: id, Name: "name-" + id, Task: "task", Agent: Role{Name: "worker"}}, nil)
	check(t, err)
	check(t, owner.Append(events...))
	return owner
}

func to(state State) Event { return Event{State: &StateChange{To: state}} }

func spent(input int64) Event { return Event{Usage: &CallUsage{Input: input}} }

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, errors.Join(err, file.Close()))
}

func rewrite(t *testing.T, path string, change func(string) string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(change(string(data))), fileMode))
}

func TestDamageNeverHidesARunOrLocksItsOwnerOut(t *testing.T) {
	for name, damage := range map[string]func(t *testing.T, root, dir string){
		"torn last line": func(t *testing.T, _, dir string) { appendTo(t, dir+"/events.jsonl", `{"seq":9,"sta`) },
		"zeros after a power cut": func(t *testing.T, _, dir string) {
			appendTo(t, dir+"/events.jsonl", strings.Repeat("\x00", 50_000))
		},
		"a bad line in the middle": func(t *testing.T, _, dir string) {
			rewrite(t, dir+"/events.jsonl", func(log string) string { return strings.Replace(log, "\n", "\nnot json\n", 1) })
		},
		"no status":        func(t *testing.T, _, dir string) { check(t, os.Remove(dir+"/status.json")) },
		"truncated status": func(t *testing.T, _, dir string) { check(t, os.Truncate(dir+"/status.json", 40)) },
		"a FIFO for a status": func(t *testing.T, _, dir string) {
			check(t, errors.Join(os.Remove(dir+"/status.json"), syscall.Mkfifo(dir+"/status.json", fileMode)))
		},
		"no index":        func(t *testing.T, root, _ string) { check(t, os.Remove(root+"/index.jsonl")) },
		"truncated index": func(t *testing.T, root, _ string) { check(t, os.Truncate(root+"/index.jsonl", 700)) },
		"no inbox":        func(t *testing.T, _, dir string) { check(t, os.Remove(dir+"/inbox")) },
		"a file for an inbox": func(t *testing.T, _, dir string) {
			check(t, errors.Join(os.Remove(dir+"/inbox"), os.WriteFile(dir+"/inbox", nil, fileMode)))
		},
		"stray files": func(t *testing.T, root, dir string) {
			for _, path := range []string{root + "/runs/.DS_Store", root + "/runs/notes", root + "/live/gone", dir + "/wake", dir + "/inbox/0.json", dir + "/inbox/a~"} {
				check(t, os.WriteFile(path, []byte("{stray"), fileMode))
			}
			check(t, os.Mkdir(dir+"/inbox/1.json", dirMode))
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := NewStore(t.TempDir())
			create(t, store, "a1", to(Running), spent(7), to(Parked)).Release()
			damage(t, store.root, store.Dir("a1"))

			runs, err := store.Runs()
			check(t, err)
			if len(runs) != 1 || runs[0].State != Parked || runs[0].Usage.Input != 7 {
				t.Fatalf("the runs are %+v", runs)
			}
			sent, err := store.Send("a1", Command{ID: "c1", Verb: Stop})
			check(t, err)
			sent.Close()
			if letters := store.Inbox("a1"); len(letters) != 1 || letters[0].ID != "c1" {
				t.Fatalf("the inbox is %+v", letters)
			}
			owner, err := store.Own("a1")
			check(t, err)
			check(t, owner.Append(to(Stopped)))
			owner.Release()
			check(t, os.Remove(store.Dir("a1")+"/status.json"))
			if status, _ := store.Load("a1"); status.Run.State != Stopped || status.Run.Seq != 5 {
				t.Fatalf("the log replays to %+v", status.Run)
			}
		})
	}
}

func contents(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		fmt.Fprintf(&all, "%s %q\n", path, data)
		return err
	}))
	return all.String()
}

func TestANewerFormatIsShownAndLeftAlone(t *testing.T) {
	newer := func(text string) string { return strings.Replace(text, `"format":1`, `"format":3`, 1) }
	for name, upgrade := range map[string]func(t *testing.T, dir string){
		"log":           func(t *testing.T, dir string) { rewrite(t, dir+"/events.jsonl", newer) },
		"status":        func(t *testing.T, dir string) { rewrite(t, dir+"/status.json", newer) },
		"a later event": func(t *testing.T, dir string) { appendTo(t, dir+"/events.jsonl", `{"format":3,"seq":3}`+"\n"+`{"torn`) },
	} {
		t.Run(name, func(t *testing.T) {
			store := NewStore(t.TempDir())
			create(t, store, "a1", to(Running)).Release()
			upgrade(t, store.Dir("a1"))
			before := contents(t, store.Dir("a1"))

			runs, err := store.Runs()
			check(t, err)
			if len(runs) != 1 || runs[0].State != Unreadable || runs[0].Error.Code != CodeNewerFormat {
				t.Fatalf("the runs are %+v", runs)
			}
			if _, err := store.Own("a1"); err == nil || !strings.Contains(err.Error(), "upgrade muster") {
				t.Fatalf("Own gave %v", err)
			}
			if contents(t, store.Dir("a1")) != before {
				t.Fatal("the directory was changed")
			}
		})
	}
}

func TestARunWithNoLogIsListedAsDamaged(t *testing.T) {
	store := NewStore(t.TempDir())
	check(t, os.MkdirAll(store.Dir("a1"), dirMode))
	if runs, _ := store.Runs(); len(runs) != 1 || runs[0].Error.Code != CodeDamaged {
		t.Fatalf("the runs are %+v", runs)
	}
}

func TestAliveMeansThatTheLockIsHeld(t *testing.T) {
	store := NewStore(t.TempDir())
	owner := create(t, store, "a1", Event{State: &StateChange{To: Running, PID: os.Getpid()}})
	if _, err := store.Own("a1"); !errors.Is(err, ErrOwned) {
		t.Fatalf("a second owner got %v", err)
	}
	if status, _ := store.Load("a1"); status.Run.State != Running {
		t.Fatalf("an owned run is %s", status.Run.State)
	}
	owner.Release()
	if status, _ := store.Load("a1"); status.Run.State != Lost || status.Run.PID != 0 || !status.Orphaned {
		t.Fatalf("a run with no owner is %+v", status.Run)
	}
}

func TestALostRunDoesNotLookAliveWhileItsLossIsRecorded(t *testing.T) {
	store := NewStore(t.TempDir())
	create(t, store, "a1", to(Running)).Release()
	owner, err := store.Own("a1")
	check(t, err)
	defer owner.Release()
	shows := func(want State) {
		t.Helper()
		if status, _ := store.Load("a1"); status.Run.State != want {
			t.Fatalf("the run is %s, want %s", status.Run.State, want)
		}
		if _, err := store.Own("a1"); !errors.Is(err, ErrOwned) {
			t.Fatalf("a second owner of a run that is %s got %v", want, err)
		}
	}
	shows(Lost)
	check(t, owner.Append(to(Lost)))
	shows(Lost)
	check(t, owner.Append(to(Queued)))
	shows(Queued)
}

func TestALaunchTooLongToReadIsRefused(t *testing.T) {
	t.Parallel()
	store := NewStore(t.TempDir())
	_, err := store.Create(Launch{ID: "a1", Task: strings.Repeat("\x01", MaxEvent/6+1)}, nil)
	if err == nil || !strings.Contains(err.Error(), "64 MiB") || store.Has("a1") {
		t.Fatalf("got %v, want a refusal that leaves no run", err)
	}
}

func TestAnIDNeverLeavesTheStore(t *testing.T) {
	store := NewStore(t.TempDir())
	create(t, store, "a1").Release()
	for _, id := range []string{"", ".", "..", "../runs/a1", "a1/", "a1/inbox"} {
		if _, err := store.Load(id); !errors.Is(err, ErrNoRun) {
			t.Errorf("Load(%q) gave %v", id, err)
		}
	}
}

func TestTheJSONOfARunHasNullsAndLists(t *testing.T) {
	data, err := json.Marshal(Run{ID: "a1"})
	check(t, err)
	for _, field := range []string{"attention", "pid", "parent", "key", "lane", "cost_usd", "worktree", "error"} {
		if !strings.Contains(string(data), `"`+field+`":null`) {
			t.Errorf("%s is not null in %s", field, data)
		}
	}
	if !strings.Contains(string(data), `"steers":[]`) {
		t.Errorf("steers is no list in %s", data)
	}
}

func anyEvent() *rapid.Generator[Event] {
	return rapid.Custom(func(t *rapid.T) Event {
		id, text := rapid.SampledFrom([]string{"x", "y"}).Draw(t, "id"), rapid.String().Draw(t, "text")
		message := &Message{ID: id, Origin: rapid.SampledFrom([]Origin{FromSteer, FromRetarget}).Draw(t, "origin"), Text: text}
		return rapid.SampledFrom([]Event{
			to(Running), to(Parked), to(Done), spent(3),
			{},
			{Delta: &Delta{Text: text}},
			{Delta: &Delta{Text: strings.Repeat("長", 100_000)}},
			{Assistant: &Assistant{Parts: []Part{{Text: text}}}},
			{ToolStart: &ToolCall{ID: id, Subject: text}},
			{ToolEnd: &ToolResult{Call: id, Failed: true, Output: text}},
			{Request: &Request{ID: id, Kind: Approval, Call: &ToolCall{ID: id}}},
			{Answer: &Answer{Request: id, Text: Always}},
			{Receipt: &Receipt{ID: id, State: ReceiptQueued, Message: message}},
			{Receipt: &Receipt{ID: id, State: ReceiptDelivered, Message: message}},
			{Model: &ModelChange{Model: text}},
			{Stall: &Stall{Reason: text}},
		}).Draw(t, "event")
	})
}

func TestEveryWayOfReadingALogAgrees(t *testing.T) {
	store := NewStore(t.TempDir())
	asJSON := func(status Status) string {
		data, _ := json.Marshal(status)
		return string(data)
	}
	rapid.Check(t, func(t *rapid.T) {
		id, events := store.NewID(), rapid.SliceOfN(anyEvent(), 0, 12).Draw(t, "events")
		split := rapid.IntRange(0, len(events)).Draw(t, "split")
		owner := create(t, store, id, events[:split]...)
		defer owner.Release()
		owner.saveStatus()
		snapshot := owner.Status()
		before := asJSON(snapshot)
		check(t, owner.Append(events[split:]...))
		if asJSON(snapshot) != before {
			t.Fatal("a snapshot changed")
		}

		cached, _ := store.Load(id)
		check(t, os.Remove(store.Dir(id)+"/status.json"))
		replayed, _ := store.Load(id)
		if want := asJSON(owner.Status()); asJSON(cached) != want || asJSON(replayed) != want {
			t.Fatalf("the owner has %.2000s\nthe cache gives %.2000s\nthe log gives %.2000s", want, asJSON(cached), asJSON(replayed))
		}

		var forwards, backwards []Event
		for page := (Page{More: true}); page.More; forwards = append(forwards, page.Events...) {
			page, _ = store.EventsAfter(id, page.End)
		}
		for page := (Page{More: true, Start: -1}); page.More; backwards = slices.Concat(page.Events, backwards) {
			page, _ = store.EventsBefore(id, page.Start)
		}
		if len(forwards) != len(events)+1 || !slices.EqualFunc(forwards, backwards, func(a, b Event) bool { return a.Seq == b.Seq }) {
			t.Fatalf("%d events were read forwards and %d backwards, of %d", len(forwards), len(backwards), len(events)+1)
		}
	})
}

func FuzzEventLog(f *testing.F) {
	f.Add(`{"format":1,"seq":1,"launch":{"id":"a1"}}` + "\n" + `{"seq":2,"request":{"id":"r"}}` + "\n" + `{"seq":3,"answer":{"request":"r"}}` + "\n")
	f.Add(`{"seq":1,"launch":{"id":"a1"}}` + "\n" + `{"seq":2,"model":{"model":"m"}}` + "\n" + `{"seq":3,"state":{"to":"running"}}` + "\n{")
	f.Add(`{"seq":1,"launch":{"id":"a1"}}` + "\n" + `{"seq":2,"launch":{"id":"b2"}}` + "\n")
	store := NewStore(f.TempDir())
	check(f, os.MkdirAll(store.Dir("a1"), dirMode))
	f.Fuzz(func(t *testing.T, log string) {
		check(t, os.WriteFile(store.Dir("a1")+"/events.jsonl", []byte(log), fileMode))
		status, err := store.Load("a1")
		if err != nil || status.Run.ID != "a1" || status.Run.State.Live() {
			t.Fatalf("a run with no owner is %+v, %v", status.Run, err)
		}
		_, err = store.EventsBefore("a1", -1)
		check(t, err)
	})
}

func TestTheRunnersOwnClockOutweighsAJumpOfTheDate(t *testing.T) {
	var status Status
	began := time.Now()
	status.Apply(Event{Time: began, State: &StateChange{To: Running}})
	status.Apply(Event{Time: began.Add(-time.Hour), Delta: &Delta{Text: "back"}})
	if worked := status.Run.WorkedAt(status.LastEvent); worked != 0 {
		t.Errorf("after a jump back it has worked for %v", worked)
	}
	status.Apply(Event{Time: began.Add(9 * time.Hour), State: &StateChange{To: Parked, Worked: time.Minute}})
	if status.Run.Worked != time.Minute {
		t.Errorf("after a jump ahead it has worked for %v", status.Run.Worked)
	}
}

func TestAStopNeedsNoSpaceForItsText(t *testing.T) {
	store := NewStore(t.TempDir())
	create(t, store, "a1").Release()
	for _, command := range []Command{{ID: "c1", Verb: Steer, Text: "lost without its text"}, {ID: "c2", Verb: Stop}} {
		sent, err := store.Send("a1", command)
		check(t, err)
		check(t, os.Truncate(sent.path, 0))
		sent.Close()
	}
	if letters := store.Inbox("a1"); len(letters) != 1 || letters[0].ID != "c2" || letters[0].Verb != Stop {
		t.Fatalf("the inbox is %+v", letters)
	}
}
