package work

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// findingsFile is a cache in a run's directory. Any reader may replace it.
const findingsFile = "overlaps.json"

// findings are what is known of how one version of a run's work meets other work. With them, a search
// starts git only for what has changed since the last one, whichever process made that.
type findings struct {
	Format int      `json:"format"`
	Base   string   `json:"base"`
	Tree   string   `json:"tree"`
	Paths  []string `json:"paths"`
	// Checkout holds for as long as the checkout has the Signature.
	Checkout  worktree.Meeting `json:"checkout"`
	Signature string           `json:"signature,omitempty"`
	// Earlier has, by their ids, the earlier runs that change one of the same files.
	Earlier map[string]pairFindings `json:"earlier"`

	changed bool
}

type pairFindings struct {
	// Tree is the version of the earlier run's work.
	Tree      string   `json:"tree"`
	Conflicts []string `json:"conflicts,omitempty"`
}

// loadFindings returns empty findings if there are none for this version of the run's work.
func loadFindings(store *artifacts.Store, run artifacts.Run, tree string) *findings {
	place := run.Work.Place
	var found findings
	data, err := os.ReadFile(filepath.Join(store.Dir(run.ID), findingsFile))
	if err == nil {
		err = json.Unmarshal(data, &found)
	}
	if err != nil || found.Format != artifacts.Format || found.Base != place.Base || found.Tree != tree || found.Earlier == nil {
		return &findings{Format: artifacts.Format, Base: place.Base, Tree: tree, Earlier: map[string]pairFindings{}}
	}
	return &found
}

// save stores findings that have changed. If it cannot, the next search finds them again.
func (f *findings) save(store *artifacts.Store, id string) {
	isGarbled := func(path string) bool { return !utf8.ValidString(path) } // JSON would store another name.
	if !f.changed || slices.ContainsFunc(slices.Concat(f.Paths, f.Checkout.Renamed), isGarbled) {
		return
	}
	maps.DeleteFunc(f.Earlier, func(other string, _ pairFindings) bool { return !store.Has(other) })
	draft, err := os.CreateTemp(store.Dir(id), "."+findingsFile+"-")
	if err != nil {
		return
	}
	err = errors.Join(json.NewEncoder(draft).Encode(f), draft.Close())
	if err != nil || os.Rename(draft.Name(), filepath.Join(store.Dir(id), findingsFile)) != nil {
		_ = os.Remove(draft.Name()) // At worst it goes with the run.
	}
}
