package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/grid/ship"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/sandbox"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// The names in a seat.
const (
	repoDir      = "repo.git"
	worktreesDir = "worktrees"
	// asideDir keeps what this host had written, and the hub never got.
	asideDir = "set-aside"
	// picturesFile lists the task's pictures.
	picturesFile = "pictures.json"
	boundsFile   = "bounds.json"
)

// furnish gives a seat its folders, the files that came with the launch, and a repository with the history.
func furnish(ctx context.Context, s *seat) error {
	h, files, baggage := s.host, s.files, s.baggage
	if !wire.IsRepo(baggage.Repo) || !baggage.History.IsValid() {
		return errors.New("the launch does not name its code")
	}
	var parcel gridfile.Parcel
	data, err := ship.GetSmallBlob(ctx, h.conn, wire.Reading{File: wire.File{Owner: baggage.Repo, Name: baggage.Parcel}, For: s.grant.Head})
	if err == nil {
		err = json.Unmarshal(data, &parcel)
	}
	if err == nil {
		err = errors.Join(linkShared(h, files, baggage.Repo), unpack(files, parcel))
	}
	if err != nil {
		return fmt.Errorf("unpack what came with the run: %w", err)
	}
	parcel.Settings.Limits.Concurrency = h.Slots
	if err := gridfile.ReplaceJSON(files.Path(config.SentFile), parcel.Settings); err != nil {
		return err
	}

	h.fetching.Lock()
	defer h.fetching.Unlock()
	repo := worktree.RepositoryAt(h.Env, filepath.Join(h.Dir, "repos", baggage.Repo+".git"))
	if _, err := os.Stat(files.Path(repoDir)); err == nil {
		return nil
	} else if err := repo.Init(ctx, baggage.History.Commit); err != nil {
		return err
	}
	code := ship.Code{Conn: h.conn, Repo: repo, Baggage: baggage, Run: s.grant.Head, Scratch: files.State}
	if err := code.Get(ctx, baggage.History); err != nil {
		return fmt.Errorf("fetch the code: %w", err)
	}
	return repo.CopyTo(ctx, files.Path(repoDir), parcel.Author, parcel.Email)
}

// linkShared has a seat share the host's slots and ledger, the user's ports and models, and the caches of its project's sandboxes.
func linkShared(h *Host, files gridfile.Seat, repo string) error {
	targets := map[string]string{
		files.Path("ports"):                                filepath.Join(h.Paths.State, "ports"),
		files.Path("catalogue"):                            filepath.Join(h.Paths.State, "catalogue"),
		sandbox.CachesOf(files.State, files.Path(repoDir)): filepath.Join(h.Dir, "caches", repo),
	}
	for _, name := range shared() {
		targets[files.Path(name)] = filepath.Join(h.Dir, name)
	}
	var faults []error
	for _, name := range []string{"runs", "live", "grid", "caches"} {
		faults = append(faults, os.MkdirAll(files.Path(name), 0o700))
	}
	for link, target := range targets {
		faults = append(faults, os.MkdirAll(target, 0o700))
		if err := os.Symlink(target, link); !errors.Is(err, os.ErrExist) {
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

// unpack writes nothing outside the folder that stands for the project.
func unpack(files gridfile.Seat, parcel gridfile.Parcel) error {
	project := files.Path(config.SentProject)
	// The folder .muster ends the search for a project's root here.
	if err := errors.Join(artifacts.RemoveAll(project), os.MkdirAll(filepath.Join(project, ".muster"), 0o700)); err != nil {
		return err
	}
	root, err := os.OpenRoot(project)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range parcel.Files {
		mode := os.FileMode(0o600)
		if file.Executable {
			mode = 0o700
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, file.Data, mode)); err != nil {
			return err
		}
	}
	var pictures []string
	for _, name := range parcel.Pictures {
		pictures = append(pictures, filepath.Join(project, filepath.Clean("/"+name)))
	}
	return errors.Join(gridfile.ReplaceJSON(files.Path(picturesFile), pictures), gridfile.ReplaceJSON(files.Path(boundsFile), parcel.Bounds))
}
