package cli

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/cmd/internal/build"
	"github.com/agent-muster/muster/runtime"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const referenceHead = `# Commands

<!-- Generated from cmd/muster/internal/cli by "make docs". -->

Data goes to standard output and all else to standard error. Text for people is stripped of control sequences, has its tabs expanded and its
credentials masked; only an answer or a patch that is piped keeps its tabs and credentials. ~--json~ gives the exact text, in [these shapes](json.md).
Flags may stand anywhere, and ~--~ ends them. A DURATION has its unit, as in ~90s~, ~1h30m~, ~7d~ or ~2w~.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | The command failed, or a run that was waited for is not done |
| 2 | Wrong usage |
| 3 | A wait ended because a run needs attention |
| 124 | A wait timed out |
| 130 | Interrupted. Runs go on |
| 141 | The reader of the output went away |
`

func reference() string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceHead, "~", "`"))
	for _, cmd := range append([]command{dashboardCommand()}, allCommands()...) {
		fmt.Fprintf(&page, "\n## %s\n\n`%s`\n\n%s\n", cmd.path(), cmd.synopsis(), strings.TrimSpace(cmd.summary+". "+cmd.about))
		if rows := cmd.flagRows(); len(rows) > 0 {
			page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
			for _, row := range rows {
				fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(row[0], "|", `\|`), row[1])
			}
		}
		fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.Join(cmd.examples, "\n"))
	}
	return page.String()
}

func TestReferenceIsFresh(t *testing.T) {
	const path = "../../../../docs/commands.md"
	if *update {
		if err := os.WriteFile(path, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != reference() {
		t.Errorf("docs/commands.md is stale (%v); run make docs", err)
	}
}

func TestTheJSONPageNamesEveryField(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/json.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []any{
		artifacts.Run{},
		artifacts.Usage{},
		artifacts.SteerStatus{},
		artifacts.Worktree{},
		artifacts.Request{},
		build.Info{},
		runtime.WaitResult{},
		runtime.AgentInfo{},
		runtime.Overlap{},
		runtime.Applied{},
		runtime.Pruned{},
		runtime.CostRow{},
		runtime.Finding{},
		runtime.Schedule{},
		runtime.Firing{},
		runtime.Machine{},
		runtime.Served{},
		runtime.Joined{},
		artifacts.Remote{},
	} {
		for field := range reflect.TypeOf(value).Fields() {
			// No command prints a run that is brief.
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "brief" && !strings.Contains(string(page), "`"+name+"`") {
				t.Errorf("docs/json.md lacks the field %q of %T", name, value)
			}
		}
	}
}
