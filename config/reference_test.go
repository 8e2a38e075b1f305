package config

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

// setting is what the reference must say of a key.
type setting struct {
	standard string
	choices  []string
}

func settingsOf(value reflect.Value, path string, tag reflect.StructTag) map[string]setting {
	found := map[string]setting{}
	switch t := value.Type(); {
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Array:
		return settingsOf(reflect.Zero(t.Elem()), path, tag)
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct:
		return settingsOf(reflect.Zero(t.Elem()), path+".NAME", "")
	case t.Kind() == reflect.Struct:
		for i, name := range settingNames(t) {
			maps.Copy(found, settingsOf(value.Field(i), join(path, name), currentTag(join(path, name), t.Field(i).Tag)))
		}
	case value.IsZero():
		found[path] = setting{"", strings.Fields(tag.Get("oneof"))}
	default:
		found[path] = setting{fmt.Sprint(value), strings.Fields(tag.Get("oneof") + " " + tag.Get("range"))}
	}
	return found
}

func readReference(t *testing.T) string {
	page, err := os.ReadFile("../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheReferenceHasEverySettingAndItsDefault(t *testing.T) {
	want := settingsOf(reflect.ValueOf(*Defaults()), "", "")
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z][^`]*)` \\| `?([^`|]*)`? ?\\| (.*) \\|$").FindAllStringSubmatch(readReference(t), -1) {
		key, standard := row[1], row[2]
		if duration, err := time.ParseDuration(standard); err == nil {
			standard = duration.String()
		}
		if name, ok := strings.CutPrefix(key, "sandbox."); ok && standard != "" { // Some are lists, mappings or sizes.
			written := loadText(t, fmt.Sprintf("sandbox:\n  %s: %s", name, row[2]))
			standard = settingsOf(reflect.ValueOf(*written), "", "")[key].standard
		}
		if setting, ok := want[key]; !ok || setting.standard != standard {
			t.Errorf("the reference gives %s the default %q; the code has %+v, %v", key, standard, setting, ok)
		}
		wantText(t, row[3], want[key].choices...)
		delete(want, key)
	}
	for key := range want {
		t.Errorf("the reference lacks %s", key)
	}
	for _, known := range knownProviders() {
		if !strings.Contains(readReference(t), known.keyEnv) {
			t.Errorf("the reference lacks %s", known.keyEnv)
		}
	}
}

func TestTheReferencesExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readReference(t), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		if s := loadText(t, example[1]); len(s.Warnings) > 0 {
			t.Error(s.Warnings)
		}
	}
}
