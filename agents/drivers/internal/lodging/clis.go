package lodging

import (
	"cmp"
	"errors"
	"path/filepath"
)

// Claude packs Claude Code. The token of claude setup-token is never refreshed, so it serves as a key.
func Claude(l *Luggage) error {
	folder := cmp.Or(l.users.Get("CLAUDE_CONFIG_DIR"), l.home(".claude"))
	settings, err := readTree(filepath.Join(folder, "settings.json"))
	if err != nil {
		return err
	}
	own := branch(settings, "env")
	variable := func(name string) string { return cmp.Or(text(own, name), l.users.Get(name)) }
	for _, name := range []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"} {
		if variable(name) == "" {
			continue
		}
		address, err := l.relay.route(cmp.Or(variable("ANTHROPIC_BASE_URL"), "https://api.anthropic.com"), variable(name))
		delete(own, "ANTHROPIC_BASE_URL")
		l.set("ANTHROPIC_BASE_URL", address)
		l.set(name, placeholder)
		l.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
		l.pass("ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_HAIKU_MODEL")
		l.bring(folder, ".claude", "CLAUDE.md", "rules", "skills", "commands", "agents", "hooks")
		// Its own sandbox cannot start inside this one, and its plugins would be fetched anew.
		delete(settings, "sandbox")
		delete(settings, "enabledPlugins")
		delete(settings, "extraKnownMarketplaces")
		return errors.Join(err, l.write(".claude/settings.json", settings))
	}
	return errNoKey("claude", "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN to what claude setup-token prints")
}

// Codex packs Codex. Its built-in provider cannot be redefined, so it gets one of another name.
func Codex(l *Luggage) error {
	folder := cmp.Or(l.users.Get("CODEX_HOME"), l.home(".codex"))
	settings, err := readTree(filepath.Join(folder, "config.toml"))
	if err != nil {
		return err
	}
	name := cmp.Or(text(settings, "model_provider"), "openai")
	provider := branch(settings, "model_providers", name)
	server, key := text(provider, "base_url"), cmp.Or(text(provider, "experimental_bearer_token"), l.users.Get(text(provider, "env_key")))
	if name == "openai" || provider["requires_openai_auth"] == true {
		login, _ := readTree(filepath.Join(folder, "auth.json")) // Then it has no key.
		server = cmp.Or(server, text(settings, "openai_base_url"), l.users.Get("OPENAI_BASE_URL"), "https://api.openai.com/v1")
		key = cmp.Or(key, l.users.Get("CODEX_API_KEY"), text(login, "OPENAI_API_KEY"), l.users.Get("OPENAI_API_KEY"))
		if key == "" {
			return errNoKey("codex", "set OPENAI_API_KEY")
		}
	} else if server == "" {
		return errNoKey("codex", "give its provider "+name+" a base_url")
	}
	address, err := l.relay.route(server, key)
	provider["name"], provider["base_url"], provider["env_key"], provider["requires_openai_auth"] = name, address, keyVar, false
	settings["model_provider"], settings["model_providers"], settings["check_for_update_on_startup"] = "muster", tree{"muster": provider}, false
	branch(settings, "analytics")["enabled"], branch(settings, "feedback")["enabled"] = false, false
	branch(settings, "features")["plugins"], branch(settings, "features")["apps"] = false, false
	delete(settings, "notify")
	l.set(keyVar, placeholder)
	l.bring(folder, ".codex", "AGENTS.md", "rules", "skills", "agents", "hooks.json")
	l.bring(l.home(".agents"), ".agents", "skills")
	return errors.Join(err, l.write(".codex/config.toml", settings))
}

// Gemini packs Gemini CLI.
func Gemini(l *Luggage) error {
	folder := filepath.Join(cmp.Or(l.users.Get("GEMINI_CLI_HOME"), l.home()), ".gemini")
	variable := func(name string) string { return l.dotEnv(filepath.Join(folder, ".env"), name) }
	settings, err := readTree(filepath.Join(folder, "settings.json"))
	if err != nil {
		return err
	} else if variable("GEMINI_API_KEY") == "" {
		return errNoKey("gemini", "set GEMINI_API_KEY")
	}
	address, err := l.relay.route(cmp.Or(variable("GOOGLE_GEMINI_BASE_URL"), "https://generativelanguage.googleapis.com"), variable("GEMINI_API_KEY"))
	branch(settings, "security", "auth")["selectedType"] = "gemini-api-key"
	keepQuiet(settings)
	l.set("GOOGLE_GEMINI_BASE_URL", address)
	l.set("GEMINI_API_KEY", placeholder)
	l.set("METADATA_SERVER_DETECTION", "none")
	l.pass("GEMINI_MODEL")
	l.bring(folder, ".gemini", "GEMINI.md", "policies", "skills", "commands")
	return errors.Join(err, l.write(".gemini/settings.json", settings))
}

// keepQuiet turns off the calls of Gemini CLI and its fork that would each raise a card.
func keepQuiet(settings tree) {
	branch(settings, "privacy")["usageStatisticsEnabled"], branch(settings, "telemetry")["enabled"] = false, false
	branch(settings, "general")["enableAutoUpdate"], branch(settings, "general")["enableAutoUpdateNotification"] = false, false
}

// Qwen packs Qwen Code, for the servers that speak OpenAI's API.
func Qwen(l *Luggage) error {
	folder := l.home(".qwen")
	settings, err := readTree(filepath.Join(folder, "settings.json"))
	if err != nil {
		return err
	}
	variable := func(name string) string {
		return cmp.Or(l.dotEnv(filepath.Join(folder, ".env"), name), text(branch(settings, "env"), name))
	}
	auth := branch(settings, "security", "auth")
	server, key := cmp.Or(variable("OPENAI_BASE_URL"), text(auth, "baseUrl"), "https://api.openai.com/v1"), cmp.Or(variable("OPENAI_API_KEY"), text(auth, "apiKey"))
	models, _ := branch(settings, "modelProviders")["openai"].([]any)
	if cmp.Or(text(auth, "selectedType"), "openai") != "openai" || len(models) == 0 && key == "" {
		return errNoKey("qwen", "choose the auth type openai, with a key")
	}
	for _, model := range models {
		if model, ok := model.(tree); ok && err == nil {
			model["baseUrl"], err = l.relay.route(cmp.Or(text(model, "baseUrl"), server), variable(cmp.Or(text(model, "envKey"), "OPENAI_API_KEY")))
			model["envKey"] = keyVar
		}
	}
	if key != "" && err == nil {
		server, err = l.relay.route(server, key)
		l.set("OPENAI_BASE_URL", server)
		l.set("OPENAI_API_KEY", placeholder)
	}
	delete(auth, "baseUrl")
	delete(settings, "env")
	settings["modelProviders"] = tree{"openai": append([]any{}, models...)}
	keepQuiet(settings)
	l.set(keyVar, placeholder)
	l.set("QWEN_CODE_DISABLE_PRECONNECT", "1")
	l.pass("OPENAI_MODEL", "QWEN_DISABLE_AUTO_TITLE")
	l.bring(folder, ".qwen", "QWEN.md", "skills", "commands")
	return errors.Join(err, l.write(".qwen/settings.json", settings))
}

// Copilot packs Copilot CLI, with a provider of the user's own. GitHub's models need a token that can do much more.
func Copilot(l *Luggage) error {
	server := l.users.Get("COPILOT_PROVIDER_BASE_URL")
	if server == "" {
		return errNoKey("copilot", "set COPILOT_PROVIDER_BASE_URL and COPILOT_PROVIDER_API_KEY")
	}
	address, err := l.relay.route(server, cmp.Or(l.users.Get("COPILOT_PROVIDER_API_KEY"), l.users.Get("COPILOT_PROVIDER_BEARER_TOKEN")))
	l.set("COPILOT_PROVIDER_BASE_URL", address)
	l.set("COPILOT_PROVIDER_API_KEY", placeholder)
	l.set("COPILOT_OFFLINE", "true")
	l.set("COPILOT_AUTO_UPDATE", "false")
	l.set("COPILOT_CACHE_HOME", "/tmp/copilot") // It unpacks 235 MB there, which would stay with each run.
	l.pass("COPILOT_MODEL", "COPILOT_PROVIDER_TYPE", "COPILOT_PROVIDER_WIRE_API")
	l.bring(cmp.Or(l.users.Get("COPILOT_HOME"), l.home(".copilot")), ".copilot", "copilot-instructions.md", "skills")
	return err
}
