package drafts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func save(s *Store) error {
	if cmd := s.Save(); cmd != nil {
		return s.Saved(cmd().(SavedMsg))
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADraftStaysOnDiskUntilItsOrderIsThrough(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "drafts")
	const key, text = "comment on ../a b.go", "価格\n\tx"
	s := open(t, dir)
	s.Attach(key, []byte(`{"line":3}`))
	s.Keep(key, text)
	must(t, save(s))
	s.Take(key)
	must(t, save(s))
	if later := open(t, dir); later.Text(key) != text || string(later.Attached(key)) != `{"line":3}` || len(later.Typed()) > 0 {
		t.Errorf("got %q with %s, and %q as typed", later.Text(key), later.Attached(key), later.Typed())
	}
	s.Settle()
	must(t, save(s))
	if left := open(t, dir).Keys(""); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func TestTwoStoresKeepEachOthersWriting(t *testing.T) {
	dir := t.TempDir()
	for name, s := range map[string]*Store{"a": open(t, dir), "b": open(t, dir)} {
		s.Keep(name, "draft")
		s.Remember("message", name)
		must(t, s.Close())
	}
	if s := open(t, dir); !slices.Equal(s.Keys(""), []string{"a", "b"}) || len(s.History("message")) != 2 {
		t.Errorf("got the drafts %q and the history %q", s.Keys(""), s.History("message"))
	}
}

func TestALateWriteDoesNotUndoClose(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	s.Keep("a", "old")
	s.Keep("b", "only in the late write")
	late := s.Save()
	s.Keep("a", "new")
	must(t, s.Close())
	late()
	if s = open(t, dir); s.Text("a") != "new" || s.Text("b") == "" {
		t.Errorf("got %q and %q", s.Text("a"), s.Text("b"))
	}
}

func TestOldDraftsAndOldHistoryGo(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	s.Keep("a", "text")
	for i := range 3 * maxHistory {
		s.Remember("message", fmt.Sprint(i))
	}
	must(t, s.Close())
	s, err := Open(dir, time.Now().Add(lifetime+time.Hour))
	must(t, err)
	data, err := os.ReadFile(filepath.Join(dir, historyFile))
	must(t, err)
	history := open(t, dir).History("message")
	if s.Text("a") != "" || strings.Count(string(data), "\n") != maxHistory || history[maxHistory-1] != fmt.Sprint(3*maxHistory-1) {
		t.Errorf("got the draft %q and the history %q", s.Text("a"), history)
	}
}

func TestAFolderThatCannotBeWrittenIsToldOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	s, _ := Open(file, time.Now())
	s.Keep("a", "x")
	first := save(s)
	s.Keep("a", "xy")
	if second := save(s); first == nil || second != nil || s.Text("a") != "xy" {
		t.Errorf("got %v, then %v, with the text %q", first, second, s.Text("a"))
	}
}
