package fleettest

import (
	"os"
	"os/exec"
	"sync"
	"testing"
)

// trySandbox says why this machine can start no sandbox.
var trySandbox = sync.OnceValue(func() error { //nolint:gochecknoglobals // It is asked once for all tests.
	return exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true").Run() //nolint:noctx // It ends at once.
})

// NeedSandbox skips a test where bubblewrap does not work, or fails it if MUSTER_TEST_SANDBOX is "required".
func NeedSandbox(tb testing.TB) {
	tb.Helper()
	err := trySandbox()
	if err != nil && os.Getenv("MUSTER_TEST_SANDBOX") == "required" {
		tb.Fatalf("bubblewrap does not work (%v), and MUSTER_TEST_SANDBOX requires it", err)
	} else if err != nil {
		tb.Skipf("bubblewrap does not work: %v", err)
	}
}
