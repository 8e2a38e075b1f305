package artifacts

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzLocalize(f *testing.F) {
	f.Add([]byte(`{"seq":1,"launch":{"id":"x","cwd":"/etc","programs":["/bin/sh"],"workspace":{"gates":["rm -r ~"],"place":{"git_dir":"/etc"}}}}
{"seq":2,"work":{"work":{"patch":"../../etc/passwd","kept":"/etc","place":{"root":"/etc","base":"--exec=x","filled":true}},"worktree":{"path":"/etc"}}}
{"seq":3,"placed":{"machine":"box","launch":{"cwd":"/etc","images":["/etc/passwd"]}}}`))
	home := Launch{Cwd: "/home/shop", Workspace: Workspace{Gates: []string{"make"}, Place: &Place{Checkout: "/home/shop", GitDir: "/home/shop/.git", Root: "/home/trees"}}}
	f.Fuzz(func(t *testing.T, log []byte) {
		var status Status
		for line := range bytes.Lines(log) {
			var event Event
			if json.Unmarshal(line, &event) == nil {
				status.Apply(event)
			}
		}
		status.Run.ID = "a1b2c3d4e5f6" // The store refuses a log with another.
		status = Mirror{Home: home}.Localize(status, "/home/mirror")
		launch, run, work := status.Launch, status.Run, status.Run.SeenWork()
		paths := slices.Concat(launch.Images, launch.Programs, launch.Interpreters,
			[]string{launch.Cwd, run.Cwd, work.Patch, work.Kept, work.Place.Checkout, work.Place.GitDir, work.Place.Root})
		if run.Worktree != nil {
			paths = append(paths, run.Worktree.Path)
		}
		for _, path := range paths {
			if path != "" && !strings.HasPrefix(filepath.Clean(path), "/home/") {
				t.Errorf("the path %q is the log's", path)
			}
		}
		if !slices.Equal(launch.Workspace.Gates, home.Workspace.Gates) || strings.HasPrefix(work.Place.Base, "-") || run.PID != 0 {
			t.Errorf("got %+v", status)
		}
	})
}
