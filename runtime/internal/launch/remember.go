package launch

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
)

// Memory keeps the choices of each project's last launch from the picker.
type Memory struct{ site runner.Site }

// MemoryOf returns the memory in a site's state folder.
func MemoryOf(site runner.Site) Memory { return Memory{site} }

// lastLaunch is the file that holds a project's last launch from the picker.
type lastLaunch struct {
	Format  int    `json:"format"`
	Project string `json:"project"`
	Launch  Spec   `json:"launch"`
}

func (m Memory) lastLaunchFile(dir string) (project, path string, err error) {
	if dir, err = m.site.AbsFolder(dir); err != nil {
		return "", "", err
	}
	project = config.ProjectRoot(dir)
	return project, filepath.Join(m.site.Paths.State, "picker", fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(project)))), nil
}

// LastLaunch returns the choices that were remembered for the project of the folder dir.
func (m Memory) LastLaunch(dir string) (Spec, bool) {
	project, path, err := m.lastLaunchFile(dir)
	if err != nil {
		return Spec{}, false
	}
	var last lastLaunch
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &last) != nil || last.Format != artifacts.Format || last.Project != project {
		return Spec{}, false
	}
	return last.Launch, true
}

// RememberLaunch keeps a launch's choices for the project of the folder dir. The task, its images and
// the name belong to one run, and are left out.
func (m Memory) RememberLaunch(dir string, spec Spec) error {
	project, path, err := m.lastLaunchFile(dir)
	if err != nil {
		return err
	}
	spec.Task, spec.Name, spec.Images, spec.Mission = "", "", nil, ""
	data, err := json.Marshal(lastLaunch{Format: artifacts.Format, Project: project, Launch: spec})
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("remember the launch: %w", err)
	}
	return nil
}
