package picker

import (
	"encoding/json"
	"slices"
	"strings"
)

// A workflow stands in the place of an agent's name as KIND:NAME, also in what is remembered.
const (
	kindWorkflow = "workflow"
	kindTeam     = "team"
	// A chain and a script have no name to be chosen by. They come only from running one again.
	kindChain  = "chain"
	kindScript = "script"
)

// flow returns the kind and the name of the workflow that is chosen. The kind is empty for an agent.
func (f *form) flow() (kind, name string) {
	kind, name, found := strings.Cut(f.agent, ":")
	if !found || f.catalog.agent(f.agent).Name != "" || !slices.Contains([]string{kindWorkflow, kindTeam, kindChain, kindScript}, kind) {
		return "", ""
	}
	return kind, name
}

func (f *form) isWorkflow() bool {
	kind, _ := f.flow()
	return kind != ""
}

func (f *form) workflowOptions() []*option {
	team := &option{
		label: "Team", unset: fixed("none"), once: true,
		get: func(r request) string { return r.flow.Team },
		set: func(r *request, value string) error { r.flow.Team = value; return nil },
		choices: func() (names []string) {
			for _, info := range f.catalog.workflows {
				if info.Kind == kindTeam {
					names = append(names, info.Name)
				}
			}
			return names
		},
	}
	team.when = func() bool {
		kind, _ := f.flow()
		return kind != "" && kind != kindTeam && len(team.choices()) > 0
	}
	return []*option{team, {
		label: "Args", unset: fixed("none, or JSON"), once: true, when: f.isWorkflow,
		get: func(r request) string { return string(r.flow.Args) },
		set: func(r *request, value string) error { r.flow.Args = json.RawMessage(value); return nil },
	}, {
		label: "Approve plan", unset: fixed("no"), once: true, when: f.isWorkflow, choices: func() []string { return []string{"yes"} },
		get: func(r request) string {
			if r.flow.ApprovePlan {
				return "yes"
			}
			return ""
		},
		set: func(r *request, _ string) error { r.flow.ApprovePlan = true; return nil },
	}}
}

// asWorkflow completes the request for the workflow that is chosen.
func (f *form) asWorkflow(r *request) {
	r.isWorkflow, r.flow.Goal = true, r.Task
	switch kind, name := f.flow(); kind {
	case kindTeam:
		r.flow.Team = name
	case kindChain:
		r.flow.Chain, r.flow.Goal = r.Task, ""
	case kindScript:
		r.flow.Script = f.script
	default:
		r.flow.Workflow = name
	}
}
