package cli

import (
	"cmp"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"strings"
)

// build is what --version tells.
type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (a *app) printVersion(asJSON bool) error {
	info, _ := debug.ReadBuildInfo() // Without it, info is nil.
	b := describeBuild(info, a.process.Commit)
	return a.print(asJSON, b, func() string {
		return fmt.Sprintf("muster %s (commit %s, %s, %s)", b.Version, b.Commit, b.Go, b.Platform)
	})
}

// describeBuild takes the commit from the linker, else from Go's stamp, else from a pseudo-version,
// which is all that "go install ...@latest" leaves.
func describeBuild(info *debug.BuildInfo, linked string) build {
	const shortHash = 12
	var version, stamped, dirty, pseudo string
	if info != nil {
		if info.Main.Version != "(devel)" {
			version = info.Main.Version
		}
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				stamped = setting.Value[:min(shortHash, len(setting.Value))]
			case setting.Key == "vcs.modified" && setting.Value == "true":
				dirty = "-dirty"
			}
		}
	}
	if parts := strings.Split(version, "-"); len(parts) >= 3 && len(parts[len(parts)-1]) == shortHash {
		pseudo = parts[len(parts)-1]
	}
	return build{
		Version:  cmp.Or(version, "devel"),
		Commit:   cmp.Or(linked, stamped+dirty, pseudo, "unknown"),
		Go:       goruntime.Version(),
		Platform: goruntime.GOOS + "/" + goruntime.GOARCH,
	}
}
