package lodging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzCopiedSettingsHaveNoCredential(f *testing.F) {
	f.Add(`{"env": {"API_KEY": "k"}, "servers": [[{"headers": {"a": "k"}}]], "useToken": true}`, false)
	f.Add("[[servers]]\nbearer_token = 'k'\nsince = 1979-05-27\n[a.b]\nc = [{password = 1}]", true)
	f.Add("null", false)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, inTOML bool) {
		path := filepath.Join(dir, "settings.json")
		if inTOML {
			path = filepath.Join(dir, "config.toml")
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := readTree(path)
		if err != nil {
			if !strings.HasPrefix(err.Error(), path) || strings.Contains(err.Error(), "%!w") {
				t.Errorf("the error lacks the file or the cause: %v", err)
			}
			return
		}
		wantNoCredential(t, withoutSecrets(settings))
	})
}

func wantNoCredential(t *testing.T, value any) {
	t.Helper()
	list, _ := value.([]any)
	for _, item := range list {
		wantNoCredential(t, item)
	}
	table, _ := value.(tree)
	for key, item := range table {
		_, isFlag := item.(bool)
		name := strings.ToUpper(key)
		if (strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "TOKEN") || name == "PASSWORD" || name == "HEADERS") && !isFlag && item != placeholder && item != keyVar {
			t.Errorf("%s is copied", key)
		}
		wantNoCredential(t, item)
	}
}
