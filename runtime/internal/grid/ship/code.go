package ship

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/agent-muster/muster/runtime/internal/grid/member"
	"github.com/agent-muster/muster/runtime/internal/grid/wire"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// maxChain is how many packs one fetch may lead to.
const maxChain = 100_000

// Code moves the commits of one run between a repository here and the hub. A pack's first line names those that it builds on.
type Code struct {
	Conn    *member.Conn
	Repo    worktree.Repository
	Baggage wire.Baggage
	// Run owns the packs that are no history.
	Run string
	// Scratch is a folder on a disk, for packs on their way.
	Scratch string
}

func (c Code) ownerOf(isHistory bool) string {
	if isHistory {
		return c.Baggage.Repo
	}
	return c.Run
}

// scratchFile is gone once it is closed, or its process dies.
func (c Code) scratchFile() (*os.File, error) {
	file, err := os.CreateTemp(c.Scratch, ".pack-")
	if err == nil {
		err = os.Remove(file.Name())
	}
	return file, err
}

// Put sends what a commit leads to and some packs do not, and returns the new pack with its size.
func (c Code) Put(ctx context.Context, pack wire.Pack, needs []wire.Pack) (wire.Pack, int64, error) {
	file, err := c.scratchFile()
	if err != nil {
		return pack, 0, err
	}
	defer file.Close()
	var known []string
	for _, need := range needs {
		known = append(known, need.Commit)
	}
	if err := errors.Join(json.NewEncoder(file).Encode(needs), c.Repo.Pack(ctx, pack.Commit, known, file)); err != nil {
		return pack, 0, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		pack.Blob, err = PutBlob(ctx, c.Conn, c.ownerOf(pack.History), file, size)
	}
	return pack, size, err
}

// PutHistory sends the history of a commit, without what the packs that the hub has hold already.
func (c Code) PutHistory(ctx context.Context, commit string, atHub []wire.Pack) (wire.Pack, error) {
	var commits []string
	for _, pack := range atHub {
		if pack.Commit == commit {
			return pack, nil
		}
		commits = append(commits, pack.Commit)
	}
	newest, err := c.Repo.Newest(ctx, commits)
	if err != nil {
		return wire.Pack{}, err
	}
	needs := slices.DeleteFunc(slices.Clone(atHub), func(pack wire.Pack) bool { return !slices.Contains(newest, pack.Commit) })
	pack, _, err := c.Put(ctx, wire.Pack{Commit: commit, History: true}, needs)
	return pack, err
}

// Get fetches a pack and those that it builds on, unless the repository has them.
func (c Code) Get(ctx context.Context, pack wire.Pack) error {
	left := maxChain
	return c.get(ctx, pack, &left)
}

func (c Code) get(ctx context.Context, pack wire.Pack, left *int) error {
	*left--
	if !pack.IsValid() || *left < 0 {
		return errors.New("the code at the hub is malformed")
	} else if c.Repo.Has(ctx, pack.Commit) {
		return nil
	}
	file, err := c.scratchFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := GetBlob(ctx, c.Conn, wire.Reading{File: wire.File{Owner: c.ownerOf(pack.History), Name: pack.Blob}, For: c.Run}, file); err != nil {
		return err
	}
	var needs []wire.Pack
	line, err := bufio.NewReaderSize(io.NewSectionReader(file, 0, wire.MaxFile), 16<<10).ReadSlice('\n')
	if err != nil || json.Unmarshal(line, &needs) != nil {
		return fmt.Errorf("the pack of commit %.12s is malformed", pack.Commit)
	}
	for _, need := range needs {
		if err := c.get(ctx, need, left); err != nil {
			return err
		}
	}
	if _, err := file.Seek(int64(len(line)), io.SeekStart); err != nil {
		return err
	}
	return c.Repo.Unpack(ctx, pack.Commit, file, pack.History)
}

// GetWork fetches the latest checkpoint of the run, and returns it as the hub names it too. Both are zero if there is none.
func (c Code) GetWork(ctx context.Context, wt *worktree.Worktree) (point worktree.Checkpoint, atHub wire.Checkpoint, err error) {
	// A run at work may replace its checkpoint while that is being fetched.
	for range 5 {
		atHub, err = CheckpointOf(ctx, c.Conn, c.Run)
		if err != nil || atHub.Pack == (wire.Pack{}) {
			return point, atHub, err
		}
		err = c.Get(ctx, atHub.Pack)
		if wire.CodeOf(err) != wire.Unknown {
			break
		}
	}
	if err == nil {
		point, err = worktree.TravelOf(wt).Open(ctx, atHub.Commit)
	}
	return point, atHub, err
}
