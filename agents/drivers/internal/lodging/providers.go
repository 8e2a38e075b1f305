package lodging

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// This file has the CLIs that know many providers.

// stockProvider is one that pi and opencode know without settings, by the name that both give it.
type stockProvider struct{ name, server, keyVar string }

func stockProviders() []stockProvider {
	return []stockProvider{
		{"anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"},
		{"openai", "https://api.openai.com/v1", "OPENAI_API_KEY"},
		{"google", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"},
		{"openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
		{"xai", "https://api.x.ai/v1", "XAI_API_KEY"},
		{"groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"},
		{"cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"},
	}
}

// routeProviders leads each provider that has a server and needs no login through the relay, and drops the others. own gives a
// provider's own server and key, and point sets its new address. wanted is the provider that the run will use, if that is known.
func (l *Luggage) routeProviders(cli string, providers, logins tree, wanted string, own func(name string) (server, key string), point func(name, address string)) error {
	stock := map[string]stockProvider{}
	for _, provider := range stockProviders() {
		stock[provider.name] = provider
		branch(providers, provider.name)
	}
	_, isProvider := providers[wanted]
	isProvider = isProvider || logins[wanted] != nil
	for _, name := range names(providers) {
		server, key := own(name)
		key = cmp.Or(text(branch(logins, name), "key"), key, l.users.Get(stock[name].keyVar))
		// A key that a command prints is not fetched.
		if server == "" && (key == "" || stock[name].server == "") || strings.HasPrefix(key, "!") {
			delete(providers, name)
			continue
		}
		address, err := l.relay.route(cmp.Or(server, stock[name].server), key)
		if err != nil {
			return err
		}
		point(name, address)
	}
	if len(providers) == 0 || isProvider && providers[wanted] == nil {
		return errNoKey(cli, "give its provider "+cmp.Or(wanted, "anthropic")+" a key, and unless that is a well-known one its address")
	}
	return nil
}

// providerOf is the part of a model's name before its slash, or "".
func providerOf(model string) string {
	if provider, _, found := strings.Cut(model, "/"); found {
		return provider
	}
	return ""
}

// Pi packs pi.
func Pi(l *Luggage) error {
	folder := cmp.Or(l.users.Get("PI_CODING_AGENT_DIR"), l.home(".pi", "agent"))
	settings, settingsErr := readTree(filepath.Join(folder, "settings.json"))
	models, modelsErr := readTree(filepath.Join(folder, "models.json"))
	logins, loginsErr := readTree(filepath.Join(folder, "auth.json"))
	if err := errors.Join(settingsErr, modelsErr, loginsErr); err != nil {
		return err
	}
	providers := branch(models, "providers")
	err := l.routeProviders("pi", providers, logins, cmp.Or(providerOf(l.model), text(settings, "defaultProvider")),
		func(name string) (server, key string) {
			return text(branch(providers, name), "baseUrl"), os.Expand(text(branch(providers, name), "apiKey"), l.users.Get)
		},
		func(name, address string) {
			branch(providers, name)["baseUrl"], branch(providers, name)["apiKey"] = address, placeholder
		})
	delete(settings, "packages") // They would be fetched anew.
	l.set("PI_OFFLINE", "1")
	l.bring(folder, ".pi/agent", "AGENTS.md", "SYSTEM.md", "APPEND_SYSTEM.md", "skills", "prompts", "extensions")
	return errors.Join(err, l.write(".pi/agent/settings.json", settings), l.write(".pi/agent/models.json", models))
}

// Opencode packs opencode.
func Opencode(l *Luggage) error {
	folder := filepath.Join(cmp.Or(l.users.Get("XDG_CONFIG_HOME"), l.home(".config")), "opencode")
	path := filepath.Join(folder, "opencode.json")
	if _, err := os.Stat(path); err != nil {
		path += "c"
	}
	settings, settingsErr := readTree(path)
	logins, loginsErr := readTree(filepath.Join(cmp.Or(l.users.Get("XDG_DATA_HOME"), l.home(".local", "share")), "opencode", "auth.json"))
	if err := errors.Join(settingsErr, loginsErr); err != nil {
		return err
	}
	providers := branch(settings, "provider")
	expand := func(value string) string {
		if name, isVariable := strings.CutPrefix(value, "{env:"); isVariable {
			return l.users.Get(strings.TrimSuffix(name, "}"))
		}
		return value
	}
	err := l.routeProviders("opencode", providers, logins, providerOf(cmp.Or(l.model, text(settings, "model"))),
		func(name string) (server, key string) {
			options := branch(providers, name, "options")
			return expand(text(options, "baseURL")), expand(text(options, "apiKey"))
		},
		func(name, address string) {
			options := branch(providers, name, "options")
			if name == "anthropic" && text(options, "baseURL") == "" { // Its client of that API adds no version itself.
				address += "/v1"
			}
			options["baseURL"], options["apiKey"] = address, placeholder
		})
	settings["share"] = "disabled"
	delete(settings, "plugin") // They would be fetched anew.
	for _, name := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"} {
		l.set("OPENCODE_DISABLE_"+name, "1")
	}
	l.written[".config/opencode/.npmrc"] = []byte("offline=true\n") // It would fetch its package for plugins, and so raise a card.
	l.bring(folder, ".config/opencode", "AGENTS.md", "skills", "commands")
	return errors.Join(err, l.write(".config/opencode/opencode.json", settings))
}
