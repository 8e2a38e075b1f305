package landing

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	// outputFile, in a run's directory, has the commands and the output of its latest attempt to land.
	outputFile = "land.log"
	// That file starts afresh at maxOutput, and shownOutput is how much of its end is read.
	maxOutput   = 8 << 20
	shownOutput = 64 << 10
)

// output writes an attempt's log as it comes, with the providers' keys hidden. A fault in writing it must not fail a gate.
type output struct {
	file    *os.File
	secrets plain.SecretStream
	size    int
	midLine bool
}

func (q *Queue) outputPath(id string) string { return filepath.Join(q.site.Store.Dir(id), outputFile) }

func openOutput(path string, secrets plain.Secrets) (*output, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	return &output{file: file, secrets: plain.SecretStream{Secrets: secrets}}, err
}

func (o *output) Write(data []byte) (int, error) {
	o.put(o.secrets.Next(string(data)))
	return len(data), nil
}

func (o *output) put(text string) {
	if text == "" {
		return
	}
	if o.size += len(text); o.size > maxOutput {
		_ = o.file.Truncate(0)
		text = "[earlier output left out]\n" + text
		o.size = len(text)
	}
	_, _ = o.file.WriteString(text)
	o.midLine = !strings.HasSuffix(text, "\n")
}

// line adds a line of muster's own.
func (o *output) line(format string, args ...any) {
	o.put(o.secrets.End())
	if o.midLine {
		o.put("\n")
	}
	o.put(o.secrets.Secrets.Hide(fmt.Sprintf(format+"\n", args...)))
}

func (o *output) close() {
	o.put(o.secrets.End())
	_ = o.file.Close()
}

// Output returns the end of what the gates and hooks of a run's latest attempt have printed so far, or "".
func (q *Queue) Output(ref string) (string, error) {
	host, err := q.work.Host(ref)
	if err != nil {
		return "", err
	}
	file, err := os.Open(q.outputPath(host.Run.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	_, seekErr := file.Seek(-shownOutput, io.SeekEnd) // It fails for a shorter file, which is then read whole.
	data, err := io.ReadAll(io.LimitReader(file, shownOutput))
	text := string(data)
	if _, rest, found := strings.Cut(text, "\n"); seekErr == nil && found {
		text = "[earlier output left out]\n" + rest
	}
	return strings.ToValidUTF8(text, "\uFFFD"), err
}
