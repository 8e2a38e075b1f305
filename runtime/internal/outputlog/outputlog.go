// Package outputlog keeps what a program prints in a file of bounded size, with the providers' keys hidden.
package outputlog

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	// A log starts afresh at maxSize, and shownSize is how much of its end is read.
	maxSize   = 8 << 20
	shownSize = 64 << 10
	cutLine   = "[earlier output left out]\n"
)

// Log writes output as it comes. A fault in writing it never fails the program.
type Log struct {
	file    *os.File
	secrets plain.SecretStream
	size    int
	midLine bool
}

// Create starts an empty log. The caller closes it.
func Create(path string, secrets plain.Secrets) (*Log, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	return &Log{file: file, secrets: plain.SecretStream{Secrets: secrets}}, err
}

func (l *Log) Write(data []byte) (int, error) {
	l.put(l.secrets.Next(string(data)))
	return len(data), nil
}

func (l *Log) put(text string) {
	if text == "" {
		return
	}
	l.size += len(text)
	if l.size > maxSize {
		_ = l.file.Truncate(0)
		text = cutLine + text
		l.size = len(text)
	}
	_, _ = l.file.WriteString(text)
	l.midLine = !strings.HasSuffix(text, "\n")
}

// Line adds a line of muster's own.
func (l *Log) Line(format string, args ...any) {
	l.put(l.secrets.End())
	if l.midLine {
		l.put("\n")
	}
	l.put(l.secrets.Secrets.Hide(fmt.Sprintf(format+"\n", args...)))
}

// Close writes what was held back in case it began a key.
func (l *Log) Close() {
	l.put(l.secrets.End())
	_ = l.file.Close()
}

// Tail returns the end of a log, which may still be growing.
func Tail(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, seekErr := file.Seek(-shownSize, io.SeekEnd) // It fails for a shorter file, which is then read whole.
	data, err := io.ReadAll(io.LimitReader(file, shownSize))
	text := string(data)
	if _, rest, found := strings.Cut(text, "\n"); seekErr == nil && found {
		text = cutLine + rest
	}
	return strings.ToValidUTF8(text, "\uFFFD"), err
}
