package acp

import (
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/child"
	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func TestDividingATurnLosesNoToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.Int64Range(0, 1<<40)
		whole := artifacts.CallUsage{Input: count.Draw(t, "input"), Output: count.Draw(t, "output"), CacheRead: count.Draw(t, "cached")}
		var sum int64
		for _, call := range divide(whole, rapid.SliceOf(rapid.Int64Range(1, 1<<30)).Draw(t, "sizes")) {
			sum += call.Tokens()
		}
		if sum != whole.Tokens() {
			t.Fatalf("the calls have %d tokens, want %d", sum, whole.Tokens())
		}
	})
}

func TestMergeKeepsTheUsersSettings(t *testing.T) {
	got := merge([]byte(`{"a":{"keep":1,"mode":"x"},"list":["theirs"]}`), []byte(`{"a":{"mode":"y"},"list":["ours"],"new":true}`))
	if want := `{"a":{"keep":1,"mode":"y"},"list":["theirs","ours"],"new":true}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGeminisLoginIsTakenFromTheUsersFile(t *testing.T) {
	const file = "\ufeffexport GEMINI_API_KEY = \"key\" # mine\r\nNODE_OPTIONS=x\r\nGOOGLE_CLOUD_PROJECT=old\r\n#GOOGLE_API_KEY=off\r\n"
	got := withGeminiLogin(config.Env{"GOOGLE_CLOUD_PROJECT=set"}, file)
	if want := (config.Env{"GOOGLE_CLOUD_PROJECT=set", "GEMINI_API_KEY=key"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMCPToolsGetTheNamesThatTheRulesUse(t *testing.T) {
	spec := agents.Spec{Settings: &config.Settings{Permissions: config.Rules{{Tool: "mcp__my_shop__wipe", Pattern: "*", Action: config.Deny}}}}
	for _, test := range []struct {
		profile      profile
		update, want string
	}{
		{gemini(), `{"toolCallId":"mcp_my_shop_wipe__17"}`, "mcp__my_shop__wipe"},
		{opencode(), `{"title":"my_shop_wipe"}`, "mcp__my_shop__wipe"},
		{opencode(), `{"title":"apply_patch"}`, agents.ToolEdit},
		{qwen(), `{"_meta":{"toolName":"mcp__docs__look_up"}}`, "mcp__docs__look_up"},
		{copilot(), `{"kind":"other","title":"docs-look-up"}`, "mcp__docs__look-up"},
		{copilot(), `{"kind":"execute","title":"muster-contact_supervisor"}`, agents.ToolBash},
	} {
		if got := test.profile.newCall(spec, child.Decode[update]([]byte(test.update))).name; got != test.want {
			t.Errorf("%s is %s, want %s", test.update, got, test.want)
		}
	}
}

func TestEachFileOfAPatchGoesToTheRules(t *testing.T) {
	patch := &call{name: agents.ToolEdit}
	patch.mergeRequest(child.Decode[update]([]byte(`{"kind":"edit","locations":[{"path":"/a"}],"content":[{"type":"diff","path":"/b"}]}`)))
	if got := patch.subjects(); !slices.Equal(got, []string{"/b", "/a"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzOurSettingsOutlastTheUsers(f *testing.F) {
	f.Add([]byte(`{"tools": {"exclude": ["mine"], "ask": false}, "theme": 1}`))
	f.Add([]byte(`{"tools": [null]}`))
	f.Fuzz(func(t *testing.T, users []byte) {
		type object = map[string]json.RawMessage
		merged := merge(users, []byte(`{"tools":{"ask":true,"exclude":["cron"]}}`))
		tools := child.Decode[object](child.Decode[object](merged)["tools"])
		if string(tools["ask"]) != "true" || !slices.Contains(child.Decode[[]string](tools["exclude"]), "cron") {
			t.Errorf("got %s", merged)
		}
	})
}
