package document

import (
	"strconv"
	"testing"
)

func FuzzAnAmountReadsBackTheSame(f *testing.F) {
	for _, seed := range []string{"40", "1.5m", "1h30m", "2d", "NaNw", "-0", "0x1p62k"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if count, ok := Count(text); ok {
			if again, ok := Count(strconv.FormatInt(count, 10)); !ok || again != count {
				t.Errorf("the count %d reads back as %d", count, again)
			}
		}
		if span, ok := Duration(text); ok {
			if again, ok := Duration(span.String()); !ok || again != span {
				t.Errorf("the duration %v reads back as %v", span, again)
			}
		}
	})
}
