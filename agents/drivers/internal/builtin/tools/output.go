package tools

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-muster/muster/artifacts/plain"
)

const (
	// maxOutput is the most that the model is given of one call. Of a longer output it gets the first
	// headSize bytes and the last tailSize.
	maxOutput = 32 << 10
	headSize  = 10 << 10
	tailSize  = maxOutput - headSize
	// maxSaved bounds the file of one long output, and maxSavedInRun all those of a run.
	maxSaved      = 64 << 20
	maxSavedInRun = 512 << 20
)

// output collects a tool's output of any length in bounded memory. What is too long for the model goes to a file.
type output struct {
	dir        string
	head, tail []byte
	total      int64

	file        *os.File
	saved, room int64
	saveErr     error
	// hiding keeps the providers' keys out of the file.
	hiding plain.SecretStream
}

func (w Workspace) newOutput() *output {
	return &output{dir: filepath.Join(w.Dir, "output"), hiding: plain.SecretStream{Secrets: w.Secrets}}
}

// Write never fails: a command goes on even if its output cannot be saved.
func (o *output) Write(p []byte) (int, error) {
	o.total += int64(len(p))
	if o.total > maxOutput {
		if o.file == nil && o.saveErr == nil {
			o.saveErr = o.create()
			o.save(o.head)
			o.save(o.tail)
		}
		o.save(p)
	}
	toHead := min(len(p), headSize-len(o.head))
	o.head = append(o.head, p[:toHead]...)
	o.tail = append(o.tail, tailOf(p[toHead:])...)
	if len(o.tail) > 2*tailSize {
		o.tail = append(o.tail[:0], tailOf(o.tail)...)
	}
	return len(p), nil
}

func tailOf(data []byte) []byte { return data[max(len(data)-tailSize, 0):] }

func (o *output) create() error {
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(o.dir)
	if err != nil {
		return err
	}
	left := int64(maxSavedInRun)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			left -= info.Size()
		}
	}
	o.room = min(left, maxSaved)
	if o.room <= 0 {
		return errors.New("this run has saved too much output already")
	}
	o.file, err = os.OpenFile(filepath.Join(o.dir, randomName()+".txt"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }

func (o *output) save(p []byte) {
	p = p[:min(int64(len(p)), max(o.room-o.saved, 0))]
	if o.saveErr != nil || len(p) == 0 {
		return
	}
	o.saved += int64(len(p))
	// Masking takes a copy.
	if len(o.hiding.Secrets) > 0 {
		p = []byte(o.hiding.Next(string(p)))
	}
	_, o.saveErr = o.file.Write(p)
}

// finish returns what the model is told.
func (o *output) finish() string {
	if o.total <= maxOutput {
		return string(o.head) + string(o.tail)
	}
	if o.file != nil {
		_, err := o.file.WriteString(o.hiding.End())
		o.saveErr = errors.Join(o.saveErr, err, o.file.Close())
		if o.saveErr != nil {
			_ = os.Remove(o.file.Name()) // The disk may be full, and the run's log needs the space more.
		}
	}
	var where string
	switch {
	case o.saveErr != nil:
		where = fmt.Sprintf("They could not be saved: %v", o.saveErr)
	case o.saved < o.total:
		where = fmt.Sprintf("The first %d bytes of the output are in %s", o.saved, o.file.Name())
	default:
		where = "The whole output is in " + o.file.Name()
	}
	return fmt.Sprintf("%s\n[%d bytes are left out here. %s]\n%s", o.head, o.total-maxOutput, where, tailOf(o.tail))
}

// bounded is text as the model may be given it.
func (w Workspace) bounded(text string) string {
	out := w.newOutput()
	fmt.Fprint(out, text)
	return out.finish()
}
