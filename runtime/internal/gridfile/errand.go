package gridfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/filelock"
	"github.com/agent-muster/muster/runtime/internal/wait"
)

// Kind is what the link is asked to do.
type Kind string

// The errands. Each can be repeated, as it is when a link dies.
const (
	Sync     Kind = "sync"     // bring the roster and the mirrors up to date
	Ledgers  Kind = "ledgers"  // do the same for the records of spending
	Mirror   Kind = "mirror"   // copy the log of Run, and follow it
	Launch   Kind = "launch"   // give the hub Run, which is in the outbox
	Post     Kind = "post"     // give the hub the commands in the inbox of Run, of which Name is the asker's
	Fetch    Kind = "fetch"    // fetch the latest work of Run into its repository, which Dir may have to name
	Borrow   Kind = "borrow"   // get the right to append to the log of Run, until nobody holds its BorrowLock
	TakeHome Kind = "takehome" // make Run one of this state folder's own
	Choose   Kind = "choose"   // say whether a child that may run on Name is to stay with its parent
	Machines Kind = "machines"
	Invite   Kind = "invite"
	Drain    Kind = "drain"
	Remove   Kind = "remove"
)

// Errand is a request to the link.
type Errand struct {
	Kind Kind   `json:"kind"`
	Run  string `json:"run,omitempty"`
	Dir  string `json:"dir,omitempty"`
	Name string `json:"name,omitempty"`
	Desk bool   `json:"desk,omitempty"`
	// WithWork has a Borrow fetch the run's work too.
	WithWork bool `json:"with_work,omitempty"`
	// Driver and Model are those of a child.
	Driver string `json:"driver,omitempty"`
	Model  string `json:"model,omitempty"`
}

// Answer is what came of an errand.
type Answer struct {
	Error string `json:"error,omitempty"`
	// Waiting says what a launch or a command must wait for, if anything.
	Waiting string `json:"waiting,omitempty"`
	// Tree is the work that was fetched.
	Tree       string    `json:"tree,omitempty"`
	Stays      bool      `json:"stays,omitempty"`
	Machines   []Machine `json:"machines,omitempty"`
	Invitation string    `json:"invitation,omitempty"`
}

const (
	errandsDir   = "errands"
	askSuffix    = ".ask"
	answerSuffix = ".answer"
	// wakeEvery is how often one who waits for an answer makes sure that there is a link.
	wakeEvery = 500 * time.Millisecond
	maxStarts = 4
)

// Ask has the link carry out an errand, and waits for its answer.
func (f Folder) Ask(ctx context.Context, errand Errand) (Answer, error) {
	if !f.Exists() {
		return Answer{}, ErrNoGrid
	}
	asked, path, err := f.write(errand)
	if err != nil {
		return Answer{}, artifacts.WriteError("ask the link to the grid", err)
	}
	defer func() {
		_ = os.Remove(path + askSuffix)    // The link has removed it, if it answered.
		_ = os.Remove(path + answerSuffix) // There may be none.
		filelock.Release(asked)
	}()
	var woken time.Time
	starts := 0
	for pause := 200 * time.Microsecond; ; pause = min(pause+pause/4, 20*time.Millisecond) {
		if data, err := os.ReadFile(path + answerSuffix); err == nil {
			return decodeAnswer(data)
		}
		if time.Since(woken) > wakeEvery*time.Duration(1+starts) {
			started, err := f.Wake()
			if started {
				starts++
			}
			if err != nil {
				return Answer{}, err
			} else if starts > maxStarts {
				return Answer{}, fmt.Errorf("the link to the grid does not start; look in %s", f.Path(LinkLog))
			}
			woken = time.Now()
		}
		if !wait.Sleep(ctx, pause) {
			return Answer{}, fmt.Errorf("the grid has not answered: %w", context.Cause(ctx))
		}
	}
}

// write returns the errand's file, locked to show that somebody waits, and its path without the suffix.
func (f Folder) write(errand Errand) (*os.File, string, error) {
	if err := os.MkdirAll(f.Path(errandsDir), 0o700); err != nil {
		return nil, "", err
	}
	file, err := os.CreateTemp(f.Path(errandsDir), "")
	if err != nil {
		return nil, "", err
	}
	err = errors.Join(filelock.Lock(file, filelock.Exclusive), json.NewEncoder(file).Encode(errand))
	if err == nil {
		err = os.Rename(file.Name(), file.Name()+askSuffix)
	}
	if err != nil {
		filelock.Release(file)
		return nil, "", errors.Join(err, os.Remove(file.Name()))
	}
	return file, file.Name(), nil
}

func decodeAnswer(data []byte) (answer Answer, err error) {
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("read the answer of the link to the grid: %w", err)
	} else if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

// Asked is an errand as the link finds it.
type Asked struct {
	Errand
	// Path is that of its files, without their suffixes.
	Path string
}

// Errands returns those that somebody waits for, and removes the others.
func (f Folder) Errands() []Asked {
	entries, _ := os.ReadDir(f.Path(errandsDir)) // With no folder, nothing was asked yet.
	var all []Asked
	for _, entry := range entries {
		name, isAsk := strings.CutSuffix(entry.Name(), askSuffix)
		asked := Asked{Path: filepath.Join(f.Path(errandsDir), name)}
		if !isAsk {
			continue
		}
		data, err := os.ReadFile(asked.Path + askSuffix)
		if err == nil && asked.IsAwaited() && json.Unmarshal(data, &asked.Errand) == nil {
			all = append(all, asked)
		} else {
			_ = os.Remove(asked.Path + askSuffix) // Its asker may have been first.
		}
	}
	return all
}

// IsPending reports whether the errand has no answer yet.
func (a Asked) IsPending() bool {
	_, err := os.Stat(a.Path + askSuffix)
	return err == nil
}

// IsAwaited reports whether the asker is still there.
func (a Asked) IsAwaited() bool { return filelock.Held(a.Path + askSuffix) }

// Reply hands the asker its answer.
func (a Asked) Reply(answer Answer) error {
	defer os.Remove(a.Path + askSuffix) //nolint:errcheck // Its asker may have been first.
	if !a.IsAwaited() {
		return nil
	}
	return ReplaceJSON(a.Path+answerSuffix, answer)
}
