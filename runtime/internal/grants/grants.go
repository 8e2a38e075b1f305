// Package grants keeps the kinds of call that the user has allowed for good in a project.
//
// They are in the user's state folder, under the project's real path. Nothing in the project is read, so no
// project, trusted or not, can bring a grant of its own. With a file for each, no lock is needed.
package grants

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-muster/muster/runtime/internal/durable"
)

const format = 1

// Grant lets some calls run in a project without a request. It never lifts a rule that denies them.
type Grant struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	// Covers names the calls, as their request did.
	Covers string    `json:"covers"`
	Saved  time.Time `json:"saved"`
}

type stored struct {
	Format int `json:"format"`
	Grant
}

// Book is the grants of one project.
type Book struct{ dir, project string }

// Of returns the book of the project at root.
func Of(state, root string) Book {
	// A project that is gone keeps the path that it was given.
	resolved, _ := filepath.EvalSymlinks(root)
	root = cmp.Or(resolved, root)
	return Book{filepath.Join(state, "allowed", fmt.Sprintf("%.16x", sha256.Sum256([]byte(root)))), root}
}

// Project is the root of the book's project.
func (b Book) Project() string { return b.project }

func idOf(covers string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(covers))) }

func (b Book) path(id string) string { return filepath.Join(b.dir, id+".json") }

func (b Book) read(id string) (Grant, error) {
	var file stored
	data, err := os.ReadFile(b.path(id))
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err == nil && file.Format != format {
		err = fmt.Errorf("it has format %d", file.Format)
	}
	return file.Grant, err
}

// Has reports whether these calls are allowed. A file that cannot be read allows nothing.
func (b Book) Has(covers string) bool {
	grant, err := b.read(idOf(covers))
	return err == nil && grant.Covers == covers
}

// Add allows these calls.
func (b Book) Add(covers string) error {
	grant := Grant{ID: idOf(covers), Project: b.project, Covers: covers, Saved: time.Now().UTC()}
	return durable.Locked(context.Background(), b.dir, func() error { return durable.Save(b.path(grant.ID), stored{format, grant}) })
}

// List returns the grants, oldest first. With an error, it still returns those that it could read.
func (b Book) List() ([]Grant, error) {
	grants := []Grant{}
	files, err := os.ReadDir(b.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return grants, nil
	}
	for _, file := range files {
		id, isGrant := strings.CutSuffix(file.Name(), ".json")
		if !isGrant {
			continue
		}
		grant, damage := b.read(id)
		if damage != nil {
			err = errors.Join(err, fmt.Errorf("%s allows nothing, since it cannot be read (%w); delete it", b.path(id), damage))
			continue
		}
		grants = append(grants, grant)
	}
	slices.SortFunc(grants, func(a, b Grant) int { return a.Saved.Compare(b.Saved) })
	return grants, err
}

// Revoke takes a grant back. A run asks again from its next call, unless it was itself told "always".
func (b Book) Revoke(id string) error {
	grants, _ := b.List() // One that cannot be read allows nothing.
	if !slices.ContainsFunc(grants, func(grant Grant) bool { return grant.ID == id }) {
		return fmt.Errorf("nothing is saved as %q for %s; to list what is: muster allowed", id, b.project)
	}
	return os.Remove(b.path(id))
}
