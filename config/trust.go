package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Project is the folder that a launch belongs to, and what its settings may only narrow.
type Project struct {
	Root string
	// Trusted is set once the user has run `muster trust` there. Until then none of its files load.
	Trusted bool
	// Waiting is set if its settings, MCP servers, teams or workflows wait for that trust. One of the settings' warnings says so.
	Waiting bool
	// Permissions count only where they are stricter than the user's.
	Permissions Rules
	// Allow narrows Models.Allow.
	Allow []string
	// AgentDirs are the project's agents.dirs.
	AgentDirs []string
	// Sent is set on a host of a grid, where Root has only what came with the run, which loads even without trust.
	// HostPermissions are then the host's own, which count only where they are stricter.
	Sent            bool
	HostPermissions Rules
}

// Trust lets the files of dir's project load, and returns the project's root. It covers that project
// alone, and not a repository nested in it.
func Trust(paths Paths, dir string) (root string, err error) {
	root = ProjectRoot(dir)
	mark, err := trustMark(paths, root)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(mark), 0o700)
	}
	if err == nil {
		err = os.WriteFile(mark, []byte(root+"\n"), 0o600)
	}
	if err != nil {
		return "", err
	}
	return root, nil
}

// Distrust undoes Trust, and returns the project's root.
func Distrust(paths Paths, dir string) (root string, err error) {
	root = ProjectRoot(dir)
	mark, err := trustMark(paths, root)
	if err == nil {
		err = os.Remove(mark)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("stop trusting %s: %w", root, err)
	}
	return root, nil
}

// CarryTrust trusts the project at to, if the user trusted it before it was moved there. from has no link in it.
func CarryTrust(paths Paths, from, to string) error {
	if paths.State == "" || !exists(physicalTrustMark(paths, from)) || !SameFile(ProjectRoot(to), to) {
		return nil
	}
	_, err := Trust(paths, to)
	return err
}

// IsTrusted reports whether the user trusts the project at root.
func IsTrusted(paths Paths, root string) bool {
	mark, err := trustMark(paths, root)
	return err == nil && paths.State != "" && exists(mark)
}

// trustMark names the file whose presence means trust. With a file for each project, no lock is needed.
func trustMark(paths Paths, root string) (string, error) {
	root, err := filepath.EvalSymlinks(root)
	return physicalTrustMark(paths, root), err
}

func physicalTrustMark(paths Paths, root string) string {
	sum := sha256.Sum256([]byte(root))
	return filepath.Join(paths.State, "trusted", hex.EncodeToString(sum[:16]))
}
