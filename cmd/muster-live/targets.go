package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const builtin = "builtin"

// target is a provider of the built-in driver, or an agent CLI.
type target struct {
	name, driver string
	// model is empty for a CLI's own default.
	model string
	// unusable says why it is skipped.
	unusable string
}

// usualTargets have models on which the task costs a few cents at most.
func usualTargets() []target {
	return []target{
		{name: "anthropic", driver: builtin, model: "claude-haiku-5-5"},
		{name: "openai", driver: builtin, model: "gpt-6-luna"},
		{name: "gemini", driver: builtin, model: "gemini-3.8-flash"},
		{name: "openrouter", driver: builtin, model: "anthropic/claude-haiku-5.5"},
		{name: "deepseek", driver: builtin, model: "deepseek-flash"},
		{name: "xai", driver: builtin, model: "grok-4.3"},
		{name: "moonshot", driver: builtin, model: "kimi-k2.6"},
		{name: "zai", driver: builtin, model: "glm-5.3-flash"},
		{name: "groq", driver: builtin, model: "openai/gpt-oss-120b"},
		{name: "cerebras", driver: builtin, model: "gpt-oss-120b"},
		{name: "fireworks", driver: builtin, model: "accounts/fireworks/models/glm-5p3-flash"},
		{name: "claude", driver: "claude", model: "haiku"},
		{name: "codex", driver: "codex", model: "gpt-6-luna"},
		{name: "pi", driver: "pi"},
	}
}

func named(name string) func(target) bool { return func(t target) bool { return t.name == name } }

// findTargets returns those that the operands name, or else the usual ones and the user's own providers.
func findTargets(ctx context.Context, fleet scratchFleet, operands []string) ([]target, error) {
	var models []struct{ Name string }
	if err := fleet.call(ctx, &models, "models"); err != nil {
		return nil, err
	}
	var diagnosis struct {
		Findings []struct{ Section, Severity, Subject, Detail string }
	}
	if err := fleet.call(ctx, &diagnosis, "doctor"); err != nil {
		return nil, err
	}
	targets, usable := usualTargets(), map[string]bool{}
	for _, model := range models {
		provider, id, _ := strings.Cut(model.Name, "/")
		usable[provider] = true
		if !slices.ContainsFunc(targets, named(provider)) {
			targets = append(targets, target{name: provider, driver: builtin, model: id})
		}
	}
	for i, t := range targets {
		if t.driver == builtin && !usable[t.name] {
			targets[i].unusable = "its key is not set"
		}
		for _, finding := range diagnosis.Findings {
			if t.driver != builtin && finding.Section == "drivers" && finding.Subject == t.driver && finding.Severity != "ok" {
				targets[i].unusable = finding.Detail
			}
		}
	}
	if len(operands) == 0 {
		return targets, nil
	}
	return pick(targets, operands)
}

func pick(targets []target, operands []string) ([]target, error) {
	var picked []target
	for _, operand := range operands {
		name, model, _ := strings.Cut(operand, "=")
		chosen := target{name: name, driver: builtin}
		if i := slices.IndexFunc(targets, named(name)); i >= 0 {
			chosen = targets[i]
		} else if model == "" {
			return nil, fmt.Errorf("%q is neither a CLI nor a provider with a usable model; for a server of your own, write %[1]s=MODEL", name)
		}
		chosen.model = cmp.Or(model, chosen.model)
		picked = append(picked, chosen)
	}
	return picked, nil
}
