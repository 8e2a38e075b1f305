package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const referenceHead = `# Commands

<!-- Generated from cmd/muster/internal/cli by "make docs". -->

Data goes to standard output and all else to standard error. Text for people is stripped of control sequences, has its tabs expanded and its
credentials masked; only an answer or a patch that is piped keeps its tabs and credentials. ~--json~ gives the exact text. Flags may stand anywhere, and ~--~ ends them.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | The command failed, or a run that was waited for is not done |
| 2 | Wrong usage |
| 3 | A wait ended because a run needs attention |
| 124 | A wait timed out |
| 130 | Interrupted. Runs go on |
| 141 | The reader of the output went away |

| With ~--json~ | Prints |
|---|---|
| ~status~, ~run~, ~workflow~, ~chain~, ~fork~, ~resume~, ~move~, ~comment~ | A run |
| ~list~, ~park~, ~stop~, ~resume --all~ | A list of runs |
| ~steer~, ~retarget~, ~reply~ | A receipt, with its ~id~ and ~state~, and a ~reason~ if it failed |
| ~wait~ | ~runs~, ~requests~, ~timed_out~ and ~pending~ |
| ~requests~, ~agents~, ~models~ | A list of those |
| ~diff~ | ~files~, each with its ~path~, ~change~ and ~hunks~, and ~added~ and ~removed~ |
| ~apply~ | A list with each ~run~, its ~outcome~ and a ~summary~; ~discard~ prints one such |
| ~prune~ | ~deleted~ and ~kept~ |
| ~schedule add~ | ~schedule~, ~crontab~ and ~notes~ |
| ~search~ | ~matches~, each with its ~run~, ~seq~, ~kind~ and ~excerpt~, and ~more~ |
| ~doctor~ | ~findings~, each with its ~section~, ~severity~, ~subject~, ~detail~ and ~remedy~, and ~faults~ |
| ~log~ | An event to a line |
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
