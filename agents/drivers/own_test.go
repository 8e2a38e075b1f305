package drivers_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers"
	"github.com/agent-muster/muster/agents/drivers/drivertest"
	"github.com/agent-muster/muster/agents/scripted"
	"github.com/agent-muster/muster/artifacts"
)

// tapedCommand is the one command that a tape keeps of those that a CLI lists.
const tapedCommand = "tidy"

// ownReplies has the model keep a to-do list, ask a question and start a subagent, each in its CLI's own way.
func ownReplies(driver string) []scripted.Reply {
	call := func(name, args string) scripted.Reply {
		return scripted.Reply{Calls: []scripted.Call{{Name: name, Args: args}}}
	}
	const question = `"header": "Tea", "question": "Which tea?", "options": [{"label": "Green", "description": "Mild"}, {"label": "Black", "description": "Strong"}]`
	done := scripted.Reply{Text: "All done."}
	switch driver {
	case drivers.Claude:
		return []scripted.Reply{
			call("TaskCreate", `{"subject": "Sweep", "description": "All"}`), call("TaskUpdate", `{"taskId": "1", "status": "completed"}`),
			call("AskUserQuestion", `{"questions": [{"multiSelect": false, `+question+`}]}`),
			call("Agent", `{"description": "Count", "prompt": "Count.", "subagent_type": "general-purpose"}`),
			drivertest.Tools(driver).Bash("echo two"), done,
		}
	case drivers.Codex:
		return []scripted.Reply{
			call("update_plan", `{"plan": [{"step": "Sweep", "status": "completed"}]}`),
			call("message_user.request_user_input", `{"questions": [{"id": "tea", `+question+`}]}`),
			call("multi_agent_v1.spawn_agent", `{"message": "Count."}`), done,
		}
	}
	return []scripted.Reply{call("todo", "{}"), done}
}

func TestReplayOwnFeatures(t *testing.T) {
	eachCLI(t, func(h *host) {
		driver := h.spec.Launch.Driver
		for _, path := range []string{".pi/agent/prompts/tidy.md", ".claude/commands/tidy.md", ".codex/skills/tidy/SKILL.md"} {
			h.write("home/"+path, "---\nname: tidy\ndescription: Tidies\n---\nTidy $ARGUMENTS\n")
		}
		h.write("home/.pi/agent/extensions/todo.js", `export default pi => pi.registerTool({
  name: "todo", label: "To do", description: "To do", parameters: {type: "object", properties: {}},
  async execute(_id, _args, _signal, _update, ctx) {
    const text = await ctx.ui.select("Which tea?", ["Green", "Black"]);
    return {content: [{type: "text", text}], details: {todos: [{text: "Sweep", done: true}]}};
  }});`)
		h.pending[0].Text = "/tidy the shop"
		h.useTape("own", ownReplies(driver)...)
		var asked []string
		h.onAsk = func(_ context.Context, question agents.Question) (string, error) {
			asked = append(asked, strings.Fields(question.Message)[0]+" "+strings.Join(question.Options, " "))
			return "Black", nil
		}
		conversation := h.open()
		defer conversation.Close()
		h.wantAnswer(conversation, "All done.")

		var status artifacts.Status
		var nested []string
		delegated := 0
		for _, event := range h.log() {
			status.Apply(event)
			switch {
			case event.Notice != nil:
				h.t.Errorf("the transcript says %q", event.Notice.Text)
			case event.ToolEnd != nil && event.ToolEnd.Parent != "":
				nested = append(nested, event.ToolEnd.Subject)
			case event.Usage != nil && event.Usage.Parent != "":
				delegated++
			}
		}
		if list := status.Run.Todos.Lines(); !slices.Equal(list, []string{"[x] Sweep"}) || !slices.Equal(asked, []string{"Which Green Black"}) {
			h.t.Errorf("the list is %q, and the questions are %q", list, asked)
		}
		want := map[string]struct {
			calls     int64
			delegated int
			nested    []string
		}{drivers.Pi: {2, 0, nil}, drivers.Claude: {7, 2, []string{"echo two"}}, drivers.Codex: {5, 1, nil}}[driver]
		if usage := status.Run.Usage; usage.Input != want.calls*1000 || usage.Output != want.calls*50 || delegated != want.delegated || !slices.Equal(nested, want.nested) {
			h.t.Errorf("got %+v, with %d replies and the calls %q of subagents; want %+v", usage, delegated, nested, want)
		}
	})
}

func TestCommandsAreListedOutsideARun(t *testing.T) {
	answers := map[string]string{
		drivers.Pi:     `{"id":"commands","data":{"commands":[{"name":"tidy","description":"Tidies"}]}}`,
		drivers.Claude: `{"response":{"request_id":"initialize","response":{"commands":[{"name":"tidy","description":"Tidies"},{"name":"clear","builtin":true}]}}}`,
		drivers.Codex:  `{"id":"skills","result":{"data":[{"skills":[{"name":"tidy","enabled":true},{"name":"clear","enabled":true,"scope":"repo"}]}]}}`,
	}
	eachCLI(t, func(h *host) {
		h.install(`[ "$1" = --version ] && exit` + "\nread -r line\n" + emit("{}", answers[h.spec.Launch.Driver]) + linger)
		h.spec.Launch.ID = ""
		for task, want := range map[string]string{
			"/tidy": "", "/etc": "", "/etc/hosts": "", "/tiddy up": "", "/tiddy": `did you mean "/tidy"?`, "/clear": "has no command /clear",
		} {
			h.spec.Launch.Task = task
			if err := h.driver().Check(h.ctx, h.spec); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				h.t.Errorf("%s gave %v, want %q", task, err, want)
			}
		}
	})
}
