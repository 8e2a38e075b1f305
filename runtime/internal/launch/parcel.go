package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/gridfile"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/watchdog"
	"github.com/agent-muster/muster/runtime/internal/worktree"
)

// The limits on the skills, teams and workflows that go with a launch.
const (
	maxParcelFile  = 4 << 20
	maxParcel      = 32 << 20
	maxParcelFiles = 5000
)

// packer gathers a parcel.
type packer struct {
	files   map[string]gridfile.File
	size    int64
	leftOut []string
}

// packParcel gathers the person's rules, limits, agents and skills, and the project's own files only if it is trusted.
func packParcel(ctx context.Context, site runner.Site, p *Plan, wt *worktree.Worktree) (*gridfile.Parcel, error) {
	own, err := config.LoadUser(site.Paths)
	if err != nil {
		return nil, err
	}
	known, skills := agents.Discover(site.Paths, p.Settings, p.Launch.Cwd).Pack()
	pack := packer{files: map[string]gridfile.File{agents.PackFile: {Data: known}}}
	parents := []string{site.Paths.Pi, site.Paths.Config}
	if p.Settings.Project.Trusted {
		root := p.Settings.Project.Root
		parents = append(parents, filepath.Join(root, ".crew"), filepath.Join(root, ".muster"))
		pack.add(".muster/config.yaml", filepath.Join(root, ".muster", "config.yaml"))
		if servers := filepath.Join(root, ".mcp.json"); worktree.TravelOf(wt).IsIgnored(ctx, servers) {
			p.Note("git ignores .mcp.json, which may hold keys, so it stays on this machine")
		} else {
			pack.add(".mcp.json", servers)
		}
	}
	guides, err := watchdog.Guides(site.Paths, p.Settings.Project.Root)
	if err != nil {
		p.Note(fmt.Sprintf("a watchdog would go without some of its instructions: %v", err))
	}
	pack.files[watchdog.GuideFile] = gridfile.File{Data: []byte(strings.Join(guides, "\n\n"))}
	if p.Launch.HasChildren() {
		for _, parent := range slices.DeleteFunc(parents, func(parent string) bool { return parent == "" }) {
			pack.addFolder(".muster/teams", filepath.Join(parent, "teams"))
			pack.addFolder(".muster/workflows", filepath.Join(parent, "workflows"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(skills)) {
		pack.addSkill(path.Join(".muster/skills", name), skills[name])
	}
	if len(pack.leftOut) > 0 {
		p.Note(fmt.Sprintf("these stay on this machine, since they cannot be read, lead out of their skill, or are over the limit of %d MiB each and %d MiB in all: %s",
			maxParcelFile>>20, maxParcel>>20, worktree.Names(pack.leftOut)))
	}
	sent := config.Sent{Permissions: own.Permissions, Limits: own.Limits, Hosts: own.Sandbox.Hosts, Trusted: p.Settings.Project.Trusted}
	parcel := &gridfile.Parcel{Settings: sent, Bounds: gridfile.BoundsOf(p.Launch), Files: pack.files}
	parcel.Author, parcel.Email = worktree.TravelOf(wt).User(ctx)
	for i, picture := range p.Launch.Images {
		data, err := os.ReadFile(picture)
		if err != nil {
			return nil, fmt.Errorf("use the image: %w", err)
		}
		name := fmt.Sprintf("pictures/%d/%s", i+1, filepath.Base(picture))
		parcel.Files[name], parcel.Pictures = gridfile.File{Data: data}, append(parcel.Pictures, name)
	}
	return parcel, nil
}

// addSkill follows no link out of the skill's folder, since a skill may be a stranger's, and its link may lead to a key.
func (p *packer) addSkill(name, dir string) {
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		p.addAll(name, dir, root.FS())
	}
}

func (p *packer) addFolder(name, dir string) { p.addAll(name, dir, os.DirFS(dir)) }

func (p *packer) add(name, file string) {
	p.addFrom(name, filepath.Dir(file), os.DirFS(filepath.Dir(file)), filepath.Base(file))
}

// addAll passes over hidden files, which may hold keys, and what a package manager has installed.
func (p *packer) addAll(name, dir string, folder fs.FS) {
	_ = fs.WalkDir(folder, ".", func(below string, entry fs.DirEntry, err error) error { // Most of these folders do not exist.
		switch {
		case err != nil:
			return err
		case below != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			p.addFrom(path.Join(name, below), dir, folder, below)
		}
		return nil
	})
}

func (p *packer) addFrom(name, dir string, folder fs.FS, below string) {
	info, err := fs.Stat(folder, below)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return
	}
	var data []byte
	fits := err == nil && info.Size() <= maxParcelFile && p.size+info.Size() <= maxParcel && len(p.files) < maxParcelFiles
	if fits {
		data, err = fs.ReadFile(folder, below)
	}
	if err != nil || !fits {
		p.leftOut = append(p.leftOut, filepath.Join(dir, below))
		return
	}
	p.size += info.Size()
	p.files[name] = gridfile.File{Data: data, Executable: info.Mode()&0o100 != 0}
}
