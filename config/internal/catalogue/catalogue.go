// Package catalogue knows models: their windows, thinking levels and prices. It has three sources: the
// table in the binary, the table that a refresh has downloaded, and the models that were found in
// their providers' own lists. The last two are in the state folder.
package catalogue

import (
	"crypto/sha256"
	_ "embed" // For the bundled table.
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

//go:embed bundled.txt
var bundledText string

// Bundled returns the table in the binary.
var Bundled = sync.OnceValue(func() Table {
	table, _ := ParseTable(bundledText) // A test reads all of it.
	return table
})

// Catalogue is the models that one state folder knows. It is safe for concurrent use.
type Catalogue struct {
	// dir is empty where there is no state folder.
	dir string

	mu sync.Mutex
	// refreshed is the downloaded table, as it was when its file was refreshedFile.
	refreshed     Table
	refreshedFile fs.FileInfo
	// unsaved holds the models that were found, and are not in the state folder yet.
	unsaved Table
}

// Open returns the catalogue of a state folder, which may be "". It reads nothing yet.
func Open(state string) *Catalogue {
	if state == "" {
		return &Catalogue{}
	}
	return &Catalogue{dir: filepath.Join(state, "catalogue")}
}

func (c *Catalogue) refreshedPath() string { return filepath.Join(c.dir, "refreshed.txt") }

// foundPath gives each found model a file, so that launches can add theirs at once without a lock.
func (c *Catalogue) foundPath(name string) string {
	return filepath.Join(c.dir, "found", fmt.Sprintf("%.12x.txt", sha256.Sum256([]byte(name))))
}

func (c *Catalogue) read(path string) (Table, error) {
	if c.dir == "" {
		return Table{}, fs.ErrNotExist
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Table{}, err
	}
	return ParseTable(string(data))
}

// tables returns the bundled table and the refreshed one, the newer first. It notices a new refresh,
// since a run that is under way may be moved to a model that only that has.
func (c *Catalogue) tables() (newer, older Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, err := os.Stat(c.refreshedPath())
	if err == nil && !unchanged(file, c.refreshedFile) {
		c.refreshed, _ = c.read(c.refreshedPath()) // A damaged table counts as empty, and Status tells of it.
		c.refreshedFile = file
	}
	if c.refreshed.Date.After(Bundled().Date) {
		return c.refreshed, Bundled()
	}
	return Bundled(), c.refreshed
}

func unchanged(now, before fs.FileInfo) bool {
	return before != nil && os.SameFile(now, before) && now.ModTime().Equal(before.ModTime())
}

// Find returns what is known of a provider's model.
func (c *Catalogue) Find(provider, id string) (Entry, bool) {
	name := provider + "/" + id
	if Covers(provider) {
		newer, older := c.tables()
		entry, inNewer := newer.Find(name)
		before, inOlder := older.Find(name)
		if inNewer {
			return entry.over(before), true
		}
		if inOlder {
			return before, true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, ok := c.unsaved.entry(name); ok {
		return entry, true
	}
	found, _ := c.read(c.foundPath(name)) // If it is missing or damaged, a launch asks the provider.
	return found.entry(name)
}

// IDs lists a provider's models: those of the tables, the newest first, and then those that were found.
// An id comes once for each source that has it.
func (c *Catalogue) IDs(provider string) []string {
	var ids []string
	if Covers(provider) {
		newer, older := c.tables()
		ids = slices.Concat(newer.IDs(provider), older.IDs(provider))
	}
	dir := filepath.Join(c.dir, "found")
	files, _ := os.ReadDir(dir) // Usually there is none.
	for _, file := range files {
		found, _ := c.read(filepath.Join(dir, file.Name()))
		ids = append(ids, found.IDs(provider)...)
	}
	return ids
}

// AddFound makes a model known that its provider lists. Until SaveFound, only c knows it.
func (c *Catalogue) AddFound(name string, entry Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsaved.add(name, entry)
}

// SaveFound writes the found models to the state folder.
func (c *Catalogue) SaveFound() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dir == "" {
		return nil
	}
	for _, name := range c.unsaved.names {
		found := Table{Date: time.Now().UTC()}
		found.addText(name, c.unsaved.entries[name])
		if err := writeWhole(c.foundPath(name), found.Text()); err != nil {
			return fmt.Errorf("remember the model %s: %w", name, err)
		}
	}
	c.unsaved = Table{}
	return nil
}

// writeWhole replaces a file in one step, so that no reader sees half of it.
func writeWhole(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // After the rename it is gone.
	_, err = file.WriteString(text)
	err = errors.Join(err, file.Sync(), file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Status describes the two tables taken together.
type Status struct {
	Date      time.Time
	Refreshed bool
	Names     []string
}

// Status also returns an error if the refreshed table is damaged. The Status is right even then.
func (c *Catalogue) Status() (Status, error) {
	newer, older := c.tables()
	status := Status{Date: newer.Date, Refreshed: !newer.Date.Equal(Bundled().Date), Names: newer.Keeping(older).names}
	refreshed, err := c.read(c.refreshedPath())
	if errors.Is(err, fs.ErrNotExist) {
		return status, nil
	}
	if err != nil {
		return status, fmt.Errorf("%s is ignored: %w", c.refreshedPath(), err)
	}
	for _, name := range refreshed.names {
		if _, ok := refreshed.entry(name); !ok {
			return status, fmt.Errorf("%s is damaged in the line of %s", c.refreshedPath(), name)
		}
	}
	return status, nil
}
