package gridtest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-muster/muster/artifacts/filelock"
)

// built is asked once for all tests.
var built = sync.OnceValues(build) //nolint:gochecknoglobals // See above.

// Binaries returns the folder with muster and muster-grid. It is kept in the user's cache, so that they are linked
// only when the code has changed. With MUSTER_TEST_GRID_RACE set, muster-grid has the race detector.
func Binaries(tb testing.TB) string {
	tb.Helper()
	dir, err := built()
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}

func build() (string, error) {
	if given := os.Getenv("MUSTER_TEST_BINARY"); given != "" {
		return filepath.Dir(given), nil
	}
	ctx := context.Background()
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root, race := filepath.Dir(strings.TrimSpace(string(module))), os.Getenv("MUSTER_TEST_GRID_RACE")
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "muster", "test-grid", fmt.Sprintf("%.6x", sha256.Sum256([]byte(root+race))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock, err := filelock.Open(dir, filelock.Exclusive)
	if err != nil {
		return "", err
	}
	defer filelock.Release(lock)
	for _, name := range []string{"muster", "muster-grid"} {
		command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(dir, name), "./cmd/"+name)
		command.Dir, command.Env = root, append(os.Environ(), "CGO_ENABLED=0")
		if race != "" && name == "muster-grid" {
			command.Args = append([]string{"go", "build", "-race"}, command.Args[2:]...)
			command.Env = append(command.Env, "CGO_ENABLED=1")
		}
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
		}
	}
	return dir, nil
}
