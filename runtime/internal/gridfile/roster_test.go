package gridfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// A reader that comes upon the file as it grows, cut anywhere, must end with what one that reads it whole has.
func FuzzRoster(f *testing.F) {
	f.Add([]byte(`{"id":"a1","run":{"id":"a1"}}`+"\n"+`{"id":"b2","run":{}}`+"\n"+`{"id":"a1"}`+"\n"+`{"id":"c`), uint(35))
	f.Add([]byte("\n\n{\"id\":\"\n"), uint(1))
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		folder := Folder{State: t.TempDir()}
		path, early, late := folder.Path(RosterFile), folder.Roster(), folder.Roster()
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		for _, written := range [][]byte{data[:cut%uint(len(data)+1)], data} {
			if err := os.WriteFile(path, written, 0o600); err != nil {
				t.Fatal(err)
			}
			early.ReadOn()
		}
		ids := late.ReadOn()
		for _, id := range ids {
			late.Run(id)
			if !bytes.Equal(early.lines[id], late.lines[id]) {
				t.Errorf("of %q, one has %q and the other %q", id, early.lines[id], late.lines[id])
			}
		}
		if len(early.lines) != len(ids) {
			t.Errorf("one has %d runs and the other %d", len(early.lines), len(ids))
		}
	})
}
