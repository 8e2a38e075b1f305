package lodging

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agent-muster/muster/config/document"
)

// tree is a file of a CLI's settings, or a part of one. It is untyped, since most of its keys are passed on unread.
type tree = map[string]any

// readTree reads a file of JSON or TOML. One that is missing is empty.
func readTree(path string) (tree, error) {
	settings := tree{}
	text, err := document.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && strings.TrimSpace(text) == "":
		return settings, nil
	case err == nil && strings.HasSuffix(path, ".toml"):
		err = toml.Unmarshal([]byte(text), &settings)
	case err == nil:
		err = json.Unmarshal([]byte(text), &settings)
	}
	if err == nil && settings == nil {
		err = errors.New("it holds null in place of an object")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be copied into a sandbox (%w); mend it, and take out any comments", path, err)
	}
	return settings, nil
}

// branch returns the part of a tree under some keys, which it adds if they are missing.
func branch(settings tree, keys ...string) tree {
	for _, key := range keys {
		below, ok := settings[key].(tree)
		if !ok {
			below = tree{}
			settings[key] = below
		}
		settings = below
	}
	return settings
}

func text(settings tree, key string) string {
	value, _ := settings[key].(string)
	return value
}

func names(settings tree) []string { return slices.Sorted(maps.Keys(settings)) }

// withoutSecrets drops whatever is named like a credential, at any depth.
func withoutSecrets(value any) any {
	isSecret := regexp.MustCompile(`(?i)(key|keyhelper|token|secret|password|authorization|headers|credentials?)$`).MatchString
	var clean func(value any) any
	clean = func(value any) any {
		switch value := value.(type) {
		case []any:
			for at, item := range value {
				value[at] = clean(item)
			}
		case tree:
			for key, item := range value {
				_, isFlag := item.(bool)
				isOurs := text(value, key) == placeholder || text(value, key) == keyVar
				value[key] = clean(item)
				if isSecret(key) && !isFlag && !isOurs {
					delete(value, key)
				}
			}
		}
		return value
	}
	return clean(value)
}

// keyVar is the variable that has the placeholder, for settings that name one.
const keyVar = "MUSTER_RELAY_KEY"

// write takes along a file of settings, without its credentials.
func (l *Luggage) write(path string, settings tree) (err error) {
	if strings.HasSuffix(path, ".toml") {
		l.written[path], err = toml.Marshal(withoutSecrets(settings))
	} else {
		l.written[path], err = json.Marshal(withoutSecrets(settings))
	}
	return err
}

// dotEnv returns a variable of the user's: from their environment, or else from a .env file.
func (l *Luggage) dotEnv(path, name string) string {
	file, _ := document.Read(path) // Most users have none.
	found := regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?` + regexp.QuoteMeta(name) + `[ \t]*=[ \t]*["']?([^\s"'#]+)`).FindStringSubmatch(file)
	if value := l.users.Get(name); value != "" || found == nil {
		return value
	}
	return found[1]
}
