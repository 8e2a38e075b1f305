package tui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-muster/muster/tui/internal/keys"
	"github.com/agent-muster/muster/tui/internal/theme"
)

var update = flag.Bool("update", false, "rewrite the golden screens and the key reference")

func compare(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s is stale (%v); run go test ./tui -update, and read the diff. It would be:\n%s", path, err, got)
	}
}

func TestGoldenScreens(t *testing.T) {
	t.Parallel()
	for name, view := range map[string]struct {
		run     string
		keys    []string
		options deskOptions
		// work shows the sample's work in place of its fleet.
		work bool
	}{
		"empty":             {},
		"fleet":             {run: "k3f9"},
		"transcript":        {run: "k3f9", keys: []string{"enter"}},
		"unfolded":          {run: "k3f9", keys: []string{"enter", "o"}},
		"approval":          {run: "p4sh", keys: []string{"enter"}},
		"answer":            {run: "k3f9", keys: []string{"a", "Neither"}},
		"inbox":             {run: "k3f9", keys: []string{"i", "tab"}},
		"interview":         {run: "i7vw", keys: []string{"a", "EUR", "enter"}},
		"done":              {run: "d6cs", keys: []string{"enter"}},
		"timeline":          {run: "k3f9", keys: []string{"tab", "tab"}},
		"details":           {run: "d6cs", keys: []string{"shift+tab"}},
		"workflow":          {run: "r9ls", keys: []string{"z"}},
		"workflow-timeline": {run: "r9ls", keys: []string{"tab", "tab"}},
		"steer":             {run: "a2mp", keys: []string{"s", "Look in src/ only"}},
		"talk":              {run: "d6cs", keys: []string{"W", "Now like @shot.png "}},
		"options":           {run: "k3f9", keys: []string{"n", "enter", "Fix the cart", "tab", "tab", "tab", "tab", "tab"}},
		"stop":              {run: "a2mp", keys: []string{" ", " ", "x"}},
		"filter":            {run: "k3f9", keys: []string{"/", "state:done"}},
		"projects":          {run: "a2mp", keys: []string{"b"}},
		"agents":            {run: "k3f9", keys: []string{"n"}},
		"task":              {run: "k3f9", keys: []string{"n", "enter", "Fix the cart"}},
		"help":              {run: "k3f9", keys: []string{"?"}},
		"review":            {run: "w4rk", work: true},
		"diff":              {run: "w4rk", work: true, keys: []string{"d"}},
		"side-by-side":      {run: "w4rk", work: true, keys: []string{"d", "w", `\`, "G", " ", "/", "total", "enter"}},
		"comment":           {run: "w4rk", work: true, keys: []string{"d", "enter", "jjjj", "c", "Call it sum", "enter", "jj", "c", "Half up?"}},
		"work-details":      {run: "w4rk", work: true, keys: []string{"shift+tab"}},
		"discard":           {run: "w4rk", work: true, keys: []string{"D"}},
		"raise":             {run: "b7dg", work: true, keys: []string{"r", "80"}},
		"move":              {run: "a2mp", keys: []string{"m"}},
		"cost":              {run: "k3f9", keys: []string{"$"}},
		"cost-ascii":        {run: "k3f9", keys: []string{"$", "shift+tab"}, options: deskOptions{theme: theme.Options{ASCII: true}}},
		"search":            {run: "k3f9", keys: []string{"F", "lookup"}},
		"goal":              {run: "k3f9", keys: []string{"n", "review", "enter", "The cart"}},
		"ascii":             {run: "k3f9", options: deskOptions{theme: theme.Options{ASCII: true}}},
	} {
		var screens strings.Builder
		for _, size := range [][2]int{{120, 36}, {80, 24}, {40, 10}} {
			d := newDesk(t, size[0], size[1], view.options)
			if view.work {
				d.fillWork()
			} else if view.run != "" {
				d.fill()
			}
			d.goTo(view.run)
			d.wait(time.Second)
			d.press(view.keys...)
			d.checkFrame()
			fmt.Fprintf(&screens, "# %dx%d\n", size[0], size[1])
			for line := range strings.Lines(d.screen()) {
				screens.WriteString(strings.TrimRight(line, " \n") + "\n")
			}
		}
		compare(t, filepath.Join("testdata", name+".golden"), screens.String())
	}
}

func TestKeyReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	const path, marker = "../docs/dashboard.md", "<!-- The rest is generated: go test ./tui -update -->\n"
	page, err := os.ReadFile(path)
	prose, _, found := strings.Cut(string(page), marker)
	if err != nil || !found {
		t.Fatalf("%s lacks the line %q (%v)", path, marker, err)
	}
	bindings, _ := keys.NewMap(nil)
	compare(t, path, prose+marker+bindings.Reference())
}
