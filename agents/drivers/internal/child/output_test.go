package child

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLinesComeBackAsTheyWereWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`[^\r\n]{1,60}`)).Draw(t, "lines")
		text := strings.Join(want, rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"))
		var got []string
		for reader := bufio.NewReaderSize(strings.NewReader(text), 16); ; {
			line, err := readLine(reader)
			if err != nil {
				if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
					t.Fatalf("got %q, %v", got, err)
				}
				return
			}
			got = append(got, string(line))
		}
	})
}

func TestLineLimitIsExact(t *testing.T) {
	longest := strings.Repeat("x", maxLine)
	reader := bufio.NewReader(strings.NewReader(longest + "\r\n" + longest + "x\n"))
	if line, err := readLine(reader); len(line) != maxLine || err != nil {
		t.Errorf("got %d bytes, %v", len(line), err)
	}
	if _, err := readLine(reader); !errors.Is(err, errLongLine) {
		t.Errorf("one byte more gave %v", err)
	}
}
