package build

import (
	"runtime/debug"
	"testing"
)

func TestVersionFindsTheCommit(t *testing.T) {
	stamp := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: "true"}}
	for _, test := range []struct {
		info         *debug.BuildInfo
		linked, want string
	}{
		{&debug.BuildInfo{Settings: stamp}, "abc123", "abc123"},
		{&debug.BuildInfo{Settings: stamp}, "", "0123456789ab-dirty"},
		{&debug.BuildInfo{Main: debug.Module{Version: "v0.0.0-20260101000000-ba9876543210"}}, "", "ba9876543210"},
		{nil, "", "unknown"},
	} {
		if got := describe(test.info, test.linked).Commit; got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
