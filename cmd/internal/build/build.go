// Package build tells which build of muster a binary is.
package build

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"
)

// Info is what --version tells.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Read describes this binary. linked is the commit that the linker was given, if any.
func Read(linked string) Info {
	info, _ := debug.ReadBuildInfo() // Without it, info is nil.
	return describe(info, linked)
}

// describe takes the commit from the linker, else from Go's stamp, else from a pseudo-version,
// which is all that "go install ...@latest" leaves.
func describe(info *debug.BuildInfo, linked string) Info {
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
	return Info{
		Version:  cmp.Or(version, "devel"),
		Commit:   cmp.Or(linked, stamped+dirty, pseudo, "unknown"),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}
