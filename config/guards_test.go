package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestAGuardThatIsNotUnderstoodKeepsRunsFromStarting(t *testing.T) {
	for text, want := range map[string]string{
		"permission:\n  bash: deny\n":                                            `:1: unknown setting "permission" is ignored; did you mean "permissions"?`,
		"Limits:\n  daily_cost: 5\n":                                             `did you mean "limits"?`,
		"limits: {daily_cost: 0,5}\n":                                            `:1: in limits, a comma cuts a number before "5"`,
		"limits: {max_tokens: 500,000}\n":                                        "a comma cuts a number",
		"limits: {daily_cost:5}\n":                                               `did you mean "daily_cost"?`,
		"limits:\n  maxCost: 5\n":                                                `:2: unknown setting "limits.maxCost"`,
		"limits:\n  dollars: 5\n":                                                "limits takes concurrency",
		"limits:\ndaily_cost: 5\n":                                               "it belongs under limits",
		"limits.daily_cost: 5\n":                                                 "limits.daily_cost",
		"spending: {daily-cost: 5}\n":                                            "spending",
		"permissions:\nbash: {\"rm *\": deny}\n":                                 `:2: unknown setting "bash"`,
		"ui:\n  permissions: ask\n":                                              "it belongs at the top level",
		"models: {allowed: [a/b]}\n":                                             `did you mean "allow"?`,
		"model: {allow: [a/b]}\n":                                                `did you mean "models"?`,
		"agents: {enable: [scout]}\n":                                            `did you mean "enabled"?`,
		"agents: {worker: {tools: read}}\n":                                      "agents.worker",
		"permissions: {bsah: deny}\n":                                            `did you mean "bash"?`,
		"permissions: {\"git push*\": deny}\n":                                   "with its patterns under it",
		"permissions: {\"edit, write\": ask}\n":                                  "give one tool a line",
		"permissions: {\"Bash(rm\": deny}\n":                                     "give one tool a line",
		"permissions: {bash: {\"^rm .*\": deny}}\n":                              "no regular expression",
		"permissions: {bash: {\"rm –rf*\": deny}}\n":                             "a dash in place of",
		"permissions: {read: {\"*.{pem,key}\": ask}}\n":                          "a rule of its own",
		"providers: {openai: {models: {x: {price: {input: 0,5, output: 1}}}}}\n": "a comma cuts a number",
	} {
		wantText(t, loadText(t, text).CheckGuards(), "config.yaml:", want, "no run starts")
	}
	for _, text := range []string{
		sample, "colour: red\n", "ui: {them: dark}\n", "limits: {idle_timout: 1s}\n", "notify: {enabled: true}\n", "permissions: {bsah: allow}\n",
		"permissions: {deploy: deny, mcp:docs: ask, web*: deny}\n", "mine: &mine {daily_cost: 1}\nlimits: *mine\n",
	} {
		if err := loadText(t, text).CheckGuards(); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	wantText(t, loadText(t, "permissions: {rm: deny}\n").Warnings, "a command goes under bash")
}

func TestGuardsInAMisnamedFileKeepRunsFromStarting(t *testing.T) {
	paths := userWith(t, "limits: {daily_cost: 1}\n")
	if err := os.Rename(paths.File(), filepath.Join(paths.Config, "config.yml")); err != nil {
		t.Fatal(err)
	}
	wantText(t, mustLoad(t, paths, t.TempDir()).CheckGuards(), "rename it to config.yaml")
}

func TestRulesWorkAsTheyAreMeant(t *testing.T) {
	for text, want := range map[string]Rules{
		`"Bash(touch:*)": deny`:               {{"bash", "touch*", Deny}},
		`bash: {"Bash(rm *)": deny}`:          {{"bash", "rm *", Deny}},
		`bash: {“git push*”: deny}`:           {{"bash", "git push*", Deny}},
		"\"ba\u200bsh\": ask":                 {{"bash", "*", Ask}},
		`ｂａｓｈ: deny`:                          {{"bash", "*", Deny}},
		`"Read(//etc/**)": deny`:              {{"read", "/etc/**", Deny}},
		`"Read(/secrets/**)": deny`:           {{"read", "/secrets/**", Deny}, {"read", "secrets/**", Deny}},
		`"Edit(*.lock)": ask`:                 {{"edit", "*.lock", Ask}, {"write", "*.lock", Ask}},
		`read: {"$HOME/.ssh/": deny}`:         {{"read", "~/.ssh/*", Deny}},
		`"WebFetch(domain:a.example)": allow`: {{"webfetch", "http://a.example", Allow}, {"webfetch", "https://a.example", Allow}, {"webfetch", "http://a.example/*", Allow}, {"webfetch", "https://a.example/*", Allow}},
	} {
		if s := loadText(t, "permissions:\n  "+text); !slices.Equal(s.Permissions, want) || len(s.Warnings) > 0 {
			t.Errorf("%s: got %v and %q, want %v", text, s.Permissions, s.Warnings, want)
		}
	}
}

func TestLimitsAreSpeltAsFlagsAre(t *testing.T) {
	got := loadText(t, "limits: {max_tokens: 1.5M, max_turns: 2k, work_time: 2d, gate_timeout: 1 w}\n").Limits
	if got.MaxTokens != 1_500_000 || got.MaxTurns != 2000 || got.WorkTime != 48*time.Hour || got.GateTimeout != 168*time.Hour {
		t.Errorf("got %+v", got)
	}
}
