package steps

import (
	"fmt"
	"strings"
	"testing"
)

func TestChainFileReadsKeysAndTasks(t *testing.T) {
	plan, err := ParseChainFile("x.chain.md", "---\npackage: team\n---\n## scout\n\nskills:\n- a\n- b\n\nreads: false\n\nOutput: a table\n```\n## no step\n```\n"+
		"## scout\ntoolBudgt: 3\ntoolBudget: {\"hard\": 5}\n")
	if err != nil {
		t.Fatal(err)
	}
	first, second := plan.Steps[0], plan.Steps[1]
	if plan.Name != "team.x" || fmt.Sprint(first.Skills) != "[a b]" || first.Link.Options.Reads == nil || first.Task != "Output: a table\n```\n## no step\n```" {
		t.Errorf("got %s with %+v", plan.Name, first)
	}
	if second.ID != "scout-2" || second.Task != "{previous}" || string(second.Link.Options.ToolBudget) != `{"hard": 5}` {
		t.Errorf("got %+v", second)
	}
	if want := `[x.chain.md:17: unknown key "toolBudgt" is ignored`; !strings.HasPrefix(fmt.Sprint(plan.Warnings), want) {
		t.Errorf("got the warnings %q", plan.Warnings)
	}
}

func TestChainFileFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"Just words":                       "there is no step",
		"## a\n\n```\n## b":                "never closed",
		"## a\n\nFrom {previous}":          ":1: the first step has no {previous}",
		"## a\n## b\n\n{outputs.plan}":     ":2: no earlier step makes {outputs.plan}",
		"## a\nas: x\n## b\nas: x":         ":3: an earlier step has as: x too",
		"## a\ntoolBudget: {hard: 3}":      ":2: toolBudget must be JSON",
		"## a\noutputMode: file-only":      ":1: outputMode is file-only, so name the file",
		"## a\noutputSchema: missing.json": ":2: outputSchema must be the path of a file",
		"## a\nmachine: big":               ":2: muster does not know",
	} {
		if _, err := ParseChainFile("x.chain.md", text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParseChainFile(f *testing.F) {
	f.Add("---\nname: a\n---\n## scout\nas: x\ntoolBudget: {}\nreads:\n- a\n\n{task}\n## scout\n\n{outputs.x}")
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := ParseChainFile("x.chain.md", text)
		if err != nil {
			return
		}
		ids := map[string]bool{}
		for _, step := range plan.Steps {
			if ids[step.ID] || step.Task == "" {
				t.Fatalf("got the step %+v", step)
			}
			ids[step.ID] = true
		}
		if !strings.HasPrefix(Compile(plan, Team{}), `const plan = {"steps":[{`) {
			t.Fatal("the plan does not compile")
		}
	})
}
