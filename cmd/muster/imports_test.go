package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/agent-muster/muster/"

// imports maps each package of the module to what its code imports, for every system and leaving out tests.
func imports(t *testing.T) map[string][]string {
	root := os.DirFS("../..")
	found := map[string][]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			found[path.Dir(name)] = append(found[path.Dir(name)], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	})
	if err != nil || len(found["cmd/muster"]) == 0 {
		t.Fatalf("reading the module's imports: %v", err)
	}
	return found
}

func topFolder(pkg string) string {
	top, _, _ := strings.Cut(pkg, "/")
	return top
}

func TestImportsRunOneWay(t *testing.T) {
	layer := map[string]int{"artifacts": 1, "config": 1, "agents": 2, "runtime": 3, "tui": 4, "cmd": 5}
	for pkg, paths := range imports(t) {
		from := topFolder(pkg)
		if layer[from] == 0 {
			t.Errorf("%s is in none of the layers", pkg)
		}
		for _, imported := range paths {
			if own, ok := strings.CutPrefix(imported, module); ok && layer[topFolder(own)] > layer[from] {
				t.Errorf("%s imports %s, which is above it", pkg, own)
			}
		}
	}
}

// TestTheRuntimeHasLayers holds the parts of the runtime to their order. A package that is not listed lies below them all.
func TestTheRuntimeHasLayers(t *testing.T) {
	lowestFirst := []string{"runner", "runs", "cost", "search", "preview", "work", "landing", "pullrequest", "triage", "launch", "tries", "handover", "flow", "backlog", "mission", "supervisor", "doctor", "grid"}
	layer := func(pkg string) int {
		return slices.Index(lowestFirst, topFolder(strings.TrimPrefix(pkg, "runtime/internal/")))
	}
	all := imports(t)
	for _, name := range lowestFirst {
		if all["runtime/internal/"+name] == nil {
			t.Errorf("the layer %s is gone", name)
		}
	}
	for pkg, paths := range all {
		if !strings.HasPrefix(pkg, "runtime/internal/") {
			continue
		}
		for _, imported := range paths {
			own, ok := strings.CutPrefix(imported, module)
			if ok && (own == "runtime" || layer(own) > layer(pkg)) {
				t.Errorf("%s imports %s, which is above it", pkg, own)
			}
		}
	}
}

func importersOf(t *testing.T, library string) []string {
	all := imports(t)
	maps.DeleteFunc(all, func(_ string, paths []string) bool {
		return !slices.ContainsFunc(paths, func(imported string) bool { return strings.HasPrefix(imported, library) })
	})
	return slices.Sorted(maps.Keys(all))
}

func TestOnlyTheDashboardImportsBubbleTea(t *testing.T) {
	for _, pkg := range importersOf(t, "github.com/charmbracelet/bubble") {
		if topFolder(pkg) != "tui" {
			t.Errorf("%s imports Bubble Tea", pkg)
		}
	}
}

func TestOnePackageImportsTheModelLibrary(t *testing.T) {
	for _, sdk := range []string{"github.com/anthropics/anthropic-sdk-go", "github.com/openai/openai-go/v3"} {
		got := importersOf(t, sdk)
		if len(got) != 1 || !strings.HasPrefix(got[0], "agents/drivers/internal/builtin") {
			t.Errorf("%s is imported by %q, want one package of the built-in driver", sdk, got)
		}
	}
}

func TestOnlyTheGridImportsNATS(t *testing.T) {
	for _, pkg := range importersOf(t, "github.com/nats-io/") {
		if !strings.HasPrefix(pkg, "runtime/internal/grid") || pkg == "runtime/internal/gridfile" {
			t.Errorf("%s imports NATS", pkg)
		}
	}
}

// Every run pays for what is linked, and the SDKs have packages that bring all of these.
func TestNoCloudLibraryIsLinked(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range strings.FieldsSeq(string(linked)) {
		for _, heavy := range []string{"github.com/aws/", "google.golang.org/grpc", "go.opentelemetry.io/", "github.com/nats-io/"} {
			if strings.HasPrefix(pkg, heavy) {
				t.Errorf("muster links %s", pkg)
			}
		}
	}
}
