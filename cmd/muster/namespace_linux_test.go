package main

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// outerVariable tells a test that was started again which user namespace it was started from.
const outerVariable = "MUSTER_TEST_OUTER_NAMESPACE"

// isolated runs a top-level test again in a user and a mount namespace of its own, where it can mount
// and lower limits with no effect on the machine. It reports whether the caller is that second run.
// The first takes on the second's result, and has nothing more to do.
func isolated(t *testing.T) bool {
	own, err := os.Readlink("/proc/self/ns/user")
	if err != nil {
		t.Skipf("this system has no user namespaces: %v", err)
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
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=10m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), outerVariable+"="+own, "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		t.Skipf("this system allows no user namespace: %v", err)
	}
	switch err := cmd.Wait(); {
	case err == nil && bytes.Contains(output.Bytes(), []byte("--- SKIP: "+t.Name())):
		t.Skipf("in its own namespace:\n%s", &output)
	case err != nil || !bytes.Contains(output.Bytes(), []byte("--- PASS: "+t.Name())):
		t.Fatalf("in its own namespace (%v):\n%s", err, &output)
	}
	return false
}
