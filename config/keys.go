package config

import (
	"slices"
	"strings"
	"unicode"
)

// KeyVars lists every variable that may hold a provider's key, less those in PassEnv.
func (s *Settings) KeyVars() []string {
	return slices.DeleteFunc(s.allKeyVars(), func(name string) bool { return slices.Contains(s.PassEnv, name) })
}

func (s *Settings) allKeyVars() []string {
	// The providers' own libraries and the agent CLIs read these too.
	names := []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "GOOGLE_API_KEY"}
	for _, known := range knownProviders() {
		names = append(names, known.keyEnv)
	}
	for _, provider := range s.Providers {
		if provider.APIKeyEnv != "" {
			names = append(names, provider.APIKeyEnv)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Secrets returns the providers' keys that env holds, the longest first, also those in PassEnv. It leaves
// out a word such as "ollama", which stands in for a key and would match ordinary text.
func (s *Settings) Secrets(env Env) []string {
	names := s.allKeyVars()
	for _, driver := range KnownDrivers() {
		names = append(names, driver.OwnKeys...)
	}
	var secrets []string
	for _, name := range names {
		value := strings.TrimSpace(env.Get(name))
		isLong := len(value) >= 12 || len(value) >= 8 && strings.ContainsFunc(value, unicode.IsDigit)
		if isLong && strings.ContainsFunc(value, unicode.IsLetter) {
			secrets = append(secrets, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}
