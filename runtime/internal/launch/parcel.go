package launch

import (
	"context"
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
		pack.add(".mcp.json", filepath.Join(root, ".mcp.json"))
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
		pack.addFolder(path.Join(".muster/skills", name), skills[name])
	}
	if len(pack.leftOut) > 0 {
		p.Note(fmt.Sprintf("these stay on this machine, since they cannot be read or are over the limit of %d MiB each and %d MiB in all: %s",
			maxParcelFile>>20, maxParcel>>20, worktree.Names(pack.leftOut)))
	}
	sent := config.Sent{Permissions: own.Permissions, Limits: own.Limits, Hosts: own.Sandbox.Hosts, Trusted: p.Settings.Project.Trusted}
	parcel := &gridfile.Parcel{Settings: sent, Files: pack.files}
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

// addFolder passes over hidden files, which may hold keys, and what a package manager has installed.
func (p *packer) addFolder(name, dir string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(below string, entry fs.DirEntry, err error) error { // Most of these folders do not exist.
		switch {
		case err != nil:
			return err
		case below != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			p.add(path.Join(name, below), filepath.Join(dir, below))
		}
		return nil
	})
}

func (p *packer) add(name, file string) {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if info.Size() > maxParcelFile || p.size+info.Size() > maxParcel || len(p.files) >= maxParcelFiles {
		p.leftOut = append(p.leftOut, file)
		return
	}
	data, err := os.ReadFile(file)
	if err != nil {
		p.leftOut = append(p.leftOut, file)
		return
	}
	p.size += info.Size()
	p.files[name] = gridfile.File{Data: data, Executable: info.Mode()&0o100 != 0}
}
