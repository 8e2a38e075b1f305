package landing

import (
	"path/filepath"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add(`{"format":1,"entries":[{"run":"k3f9","repository":"ab","state":"waiting","spec":{"onto":"main"}}]}`)
	f.Add(`{"format":1,"entries":[null]}`)
	f.Add(`{"format":1,"entries":[{"run":"k3f9","repository":"../ab"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		es, _ := parse([]byte(text))
		for _, e := range es.withoutOld() {
			if es.find(e.Run) == nil || !filepath.IsLocal(e.Repository) {
				t.Fatalf("%q gave the entry %+v", text, e)
			}
		}
	})
}
