package drivertest

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-muster/muster/config"
)

// acpFiles holds the settings of the CLIs that speak ACP, with all their own calls to a model or a server turned off.
// Gemini CLI's key is in its file, since pi and muster would take one in the environment for theirs.
func acpFiles(url string) map[string]string {
	const quiet = `"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}, "model": {"name": "big"}`
	qwenModel := fmt.Sprintf(`"baseUrl": "%s/v1", "envKey": "MOCK_KEY",
		"generationConfig": {"contextWindowSize": 200000, "maxRetries": 0, "modalities": {"image": true}}`, url)
	const opencodeModel = `{"limit": {"context": 200000, "output": 8000}, "cost": {"input": 3, "output": 15},
		"modalities": {"input": ["text", "image"], "output": ["text"]}}`
	return map[string]string{
		".gemini/.env": "GEMINI_API_KEY=placeholder\n",
		".gemini/settings.json": `{` + quiet + `, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
			"security": {"auth": {"selectedType": "gemini-api-key"}}, "tools": {"useRipgrep": false}}`,
		".qwen/settings.json": fmt.Sprintf(`{%s, "general": {"enableAutoUpdate": false}, "security": {"auth": {"selectedType": "openai"}},
			"ui": {"enableFollowupSuggestions": false}, "tools": {"approvalMode": "default"},
			"memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
			"modelProviders": {"openai": [{"id": "big", %s}, {"id": "small", %[2]s}]}}`, quiet, qwenModel),
		".config/opencode/opencode.json": fmt.Sprintf(`{"model": "mock/big", "enabled_providers": ["mock"], "autoupdate": false, "share": "disabled",
			"lsp": false, "formatter": false, "snapshot": false, "agent": {"title": {"disable": true}},
			"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "placeholder"},
				"models": {"big": %s, "small": %[2]s}}}}`, url, opencodeModel),
	}
}

func acpEnv(url string) config.Env {
	env := config.Env{
		"GOOGLE_GEMINI_BASE_URL=" + url, "METADATA_SERVER_DETECTION=none",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"npm_config_offline=true", "QWEN_CODE_DISABLE_PRECONNECT=1", "QWEN_DISABLE_AUTO_TITLE=1",
		"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=big",
		"COPILOT_PROVIDER_BASE_URL=" + url + "/v1", "COPILOT_PROVIDER_API_KEY=placeholder",
	}
	if os.Getenv(PathVar) != "" {
		// Copilot CLI unpacks 235 MB into each new cache. The real CLIs run with a scratch TMPDIR.
		env = append(env, "COPILOT_CACHE_HOME="+filepath.Join(os.TempDir(), "copilot"), "NODE_COMPILE_CACHE="+filepath.Join(os.TempDir(), "node"))
	}
	return env
}
