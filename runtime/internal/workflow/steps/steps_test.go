package steps

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const teamText = `---
name: crew
description: Use when: in doubt
defaultWorkflow: ship
workspaceMode: worktree
maxConcurrency: 3
---

These are the roles.

- scout: agent=explorer model=local/small fallbackModels=a,b thinking=low skills=false maxConcurrency=2 finds things
- builder: skills=go,git builds them
`

const workflowText = "---\nname: ship\n---\n\n## build\nrole: builder\ndependsOn: look, test\nworktree: true\n\nBuild {goal}.\n\n## Notes\nOutput: a table\n\n" +
	"```\n## example\nrole: nobody\n```\n\n## look\nrole: scout\nparallelGroup: first\noutput: map.md\n\nLook.\n\n## test\nrole: scout\nreads: map.md, README.md\nverify: true\n\nTest.\n"

func shown(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestTeamIsReadHoweverItIsSpaced(t *testing.T) {
	const want = `{"Name":"crew","Description":"Use when: in doubt","DefaultWorkflow":"ship","Worktrees":true,"Concurrency":3,"Roles":[` +
		`{"name":"scout","agent":"explorer","model":"local/small","thinking":"low","fallbacks":["a","b"],"skills":[],"concurrency":2},` +
		`{"name":"builder","agent":"builder","skills":["go","git"]}],"Warnings":null}`
	for _, change := range [][]string{{}, {"\n", "  \n"}, {"\n", "\n\n"}, {" ", "\u00a0"}, {"- ", "  * "}, {"a,b", "a, b"}, {": ship", `: "ship" # ours`}, {"maxC", "max_c"}} {
		team, err := ParseTeam("x.team.md", strings.NewReplacer(change...).Replace(teamText))
		if err != nil || shown(team) != want {
			t.Errorf("with %q: got %s and %v", change, shown(team), err)
		}
	}
}

func TestStepsAreOrderedAndKeepTheirHeadings(t *testing.T) {
	want := `[{"id":"look","role":"scout","task":"Look.","dependsOn":[],"output":"map.md","skills":null},` +
		`{"id":"test","role":"scout","task":"Test.","dependsOn":["look"],"reads":["README.md"],"skills":null},` +
		`{"id":"build","role":"builder","task":"Build {goal}.\n\n## Notes\nOutput: a table\n\n` + "```\\n## example\\nrole: nobody\\n```" +
		`","dependsOn":["look","test"],"skills":null,"worktree":true}]`
	for _, change := range [][]string{{}, {"\n", " \n"}, {"## look\n", "## look\n\n"}, {"look, test", "[look, test]"}, {" look, test", "\n  - look\n  - test"}, {"dependsOn", "depends_on"}} {
		plan, err := ParseWorkflow("x.workflow.md", strings.NewReplacer(change...).Replace(workflowText))
		if err != nil || shown(plan.Steps) != want || plan.Warnings != nil {
			t.Errorf("with %q: got %s and %v", change, shown(plan), err)
		}
	}
}

func TestBrokenFilesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"## a\nrole: r\ndependsOn: b\n\n## b\nrole: r\ndependsOn: a\n": "f:1: these steps depend on one another in a cycle: a → b → a",
		"## plan\nrole: r\n\n## b\ndependsOn: pln\n":                   `f:4: step "b" depends on the unknown step "pln"; did you mean "plan"?`,
		"## a\nrole: r\n\n## a\nrole: r\n":                             `f:4: the step "a" is there twice`,
		"## a\nrole: r\nworktree: maybe\n":                             "f:3: worktree must be true or false",
		"---\nname: x\n":                                               "f:1: the front matter is never closed",
		"Only prose.":                                                  "there is no step",
	} {
		if _, err := ParseWorkflow("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"---\nworkspaceMode: trees\n---\n- a:": "f:2: workspaceMode must be single or worktree",
		"- a: maxConcurrency=0":                "f:1: maxConcurrency must be a whole number",
		"- a:\n- a:":                           `f:2: the role "a" is there twice`,
		"- a:\n- code reviewer: agent=x":       "f:2: cannot read this role",
		"":                                     "has no role",
	} {
		if _, err := ParseTeam("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestChains(t *testing.T) {
	for text, want := range map[string]string{
		`"A" -> @crew "B" & 'C' → D`:   `worker:A:0 crew:B:1 worker:C:1 worker:D:3`,
		`"a -> b & \"c\" \d"->@x"B"`:   `worker:a -> b & "c" \d:0 x:B:1`,
		`“A” @scout -> R&D's plan & b`: `scout:A:0 worker:R&D's plan:1 worker:b:1`,
		`"A" -> @reviewer`:             "reviewer:Do your part",
		`"A" ->`:                       "step 2 of the chain has no task",
		`"A" "B"`:                      "no -> or & between them",
		`"A" -> "B`:                    `step 2 of the chain never closes its "`,
		`@a @b "A"`:                    "two @names",
	} {
		plan, err := ParseChain(text)
		got := fmt.Sprint(err)
		for _, step := range plan.Steps {
			got += fmt.Sprintf(" %s:%s:%d", step.Role, step.Task, len(step.DependsOn))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

// checkPlan holds for every plan that is accepted: it can be carried out from top to bottom.
func checkPlan(t *testing.T, plan Plan) {
	var before []string
	for _, step := range plan.Steps {
		late := slices.ContainsFunc(step.DependsOn, func(id string) bool { return !slices.Contains(before, id) })
		if late || step.ID == "" || step.Role == "" || step.Task == "" || slices.Contains(before, step.ID) {
			t.Fatalf("the step %+v cannot follow %q", step, before)
		}
		before = append(before, step.ID)
	}
	if len(before) == 0 {
		t.Fatal("a plan with no step was accepted")
	}
}

func FuzzWorkflow(f *testing.F) {
	f.Add(workflowText)
	f.Fuzz(func(t *testing.T, text string) {
		if plan, err := ParseWorkflow("f", text); err == nil {
			checkPlan(t, plan)
		}
	})
}

func FuzzChain(f *testing.F) {
	f.Add(`"A \" b" -> @crew “B” & 'C' → D & e`)
	f.Fuzz(func(t *testing.T, text string) {
		if plan, err := ParseChain(text); err == nil {
			checkPlan(t, plan)
		}
	})
}

func FuzzTeam(f *testing.F) {
	f.Add(teamText)
	f.Fuzz(func(t *testing.T, text string) {
		team, _ := ParseTeam("f", text)
		for _, role := range team.Roles {
			if role.Name == "" || role.Agent == "" || role.Concurrency < 0 {
				t.Fatalf("accepted the role %+v", role)
			}
		}
	})
}

func TestFilesAreBounded(t *testing.T) {
	many := strings.Repeat("x,", 1001)
	for text, want := range map[string]string{
		"## a\n" + strings.Repeat("role: r\n\n", 100_000): "f: there are more lines than the limit of 20000",
		"## " + strings.Repeat("a", 201) + "\nrole: r":    "f:1: the step's id is longer than 200",
		"## a\nrole: r\nreads: " + many:                   "f:3: reads has more items than the limit of 1000",
	} {
		if _, err := ParseWorkflow("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", text, err, want)
		}
	}
	if _, err := ParseTeam("f", "- a: fallbackModels="+many); err == nil || !strings.Contains(err.Error(), "limit of 1000") {
		t.Errorf("a long list of fallbacks gave %v", err)
	}
}

func TestKeysMayEachBeFollowedByABlankLine(t *testing.T) {
	plan, err := ParseWorkflow("f", "## a\n\nrole: r\n\nmodel: m\n\nNote: the task\n\n")
	if want := `[{"id":"a","role":"r","task":"Note: the task","dependsOn":[],"model":"m","skills":null}]`; err != nil || shown(plan.Steps) != want {
		t.Errorf("got %s and %v", shown(plan.Steps), err)
	}
}

func TestAChainsScriptGrowsInProportionToItsSteps(t *testing.T) {
	size := func(steps int) int {
		plan, err := ParseChain(strings.Repeat(`"a" & "b" -> `, steps/2-1) + `"z"`)
		if err != nil {
			t.Fatal(err)
		}
		return len(Compile(plan, Team{}))
	}
	if few, many := size(100), size(1000); many > 12*few {
		t.Errorf("the script has %d bytes for 100 steps, and %d for 1,000", few, many)
	}
}
