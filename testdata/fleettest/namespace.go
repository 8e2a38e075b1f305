package fleettest

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// outerVariable tells a test that was started again which namespace it was started from.
const outerVariable = "MUSTER_TEST_OUTER_NAMESPACE"

// Namespace is one of Linux's, in which a test can change the system with no effect on the machine.
type Namespace struct {
	// Kind is its name in /proc/self/ns, such as "net".
	Kind string
	// Optional skips the test on a system that cannot run it. Otherwise the test fails there.
	Optional bool
	// Command returns one that runs argv in a new namespace.
	Command func(argv []string) *exec.Cmd
}

// Enter runs a top-level test again in the namespace, and reports whether the caller is that second run.
// The first takes on the second's result, and has nothing more to do.
func (n Namespace) Enter(t *testing.T) bool {
	giveUp := t.Fatalf
	if n.Optional {
		giveUp = t.Skipf
	}
	own, err := os.Readlink("/proc/self/ns/" + n.Kind)
	if err != nil {
		giveUp("this system has no %s namespaces: %v", n.Kind, err)
	}
	if outer := os.Getenv(outerVariable); outer == own {
		t.Fatal("the test was started again in the same namespace")
	} else if outer != "" {
		return true
	}
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	cmd := n.Command([]string{self, "-test.v", "-test.timeout=10m", "-test.run=^" + t.Name() + "$"})
	cmd.Env = append(cmd.Environ(), outerVariable+"="+own, "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		giveUp("this system allows no %s namespace: %v", n.Kind, err)
	}
	switch err := cmd.Wait(); {
	case err == nil && bytes.Contains(output.Bytes(), []byte("--- SKIP: "+t.Name())):
		giveUp("in its own namespace:\n%s", &output)
	case err != nil || !bytes.Contains(output.Bytes(), []byte("--- PASS: "+t.Name())):
		t.Fatalf("in its own namespace (%v):\n%s", err, &output)
	}
	return false
}
