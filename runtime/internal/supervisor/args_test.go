package supervisor

import (
	"encoding/json"
	"testing"
	"time"
)

func FuzzATimeoutIsInRangeOrRefused(f *testing.F) {
	for _, seed := range []string{`90`, `"5m"`, `"-1s"`, `1e308`, `"NaN"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var span seconds
		if json.Unmarshal(data, &span) == nil && (span < 0 || time.Duration(span) > maxSeconds*time.Second) {
			t.Errorf("got %v", time.Duration(span))
		}
	})
}
