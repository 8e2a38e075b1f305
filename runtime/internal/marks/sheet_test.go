package marks

import (
	"encoding/json"
	"testing"

	"github.com/agent-muster/muster/artifacts"
)

func FuzzARunsLastLineCountsWhateverCameBefore(f *testing.F) {
	f.Add([]byte(`{"format":1,"run":"a1","name":"old","archived":true}`+"\r\n"+`{"format":1,"run":"b2","landing":{"state":"wai`), `"run":"b2"`)
	f.Fuzz(func(t *testing.T, earlier []byte, name string) {
		name = "n" + string([]rune(name))
		line, err := json.Marshal(Mark{Format: artifacts.Format, Run: "a1", Name: name})
		if err != nil {
			t.Fatal(err)
		}
		sheet := parse([]byte(string(earlier) + "\n" + string(line) + "\n"))
		for id := range sheet {
			if run := sheet.Over(artifacts.Run{ID: id}); id == "a1" && (run.Name != name || run.Archived) {
				t.Errorf("got %+v", run)
			}
		}
		if len(sheet.RenamedTo(name)) == 0 {
			t.Errorf("no run is named %q", name)
		}
	})
}
