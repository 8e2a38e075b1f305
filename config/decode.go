package config

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-muster/muster/config/document"
	"github.com/agent-muster/muster/config/internal/catalogue"
	"github.com/agent-muster/muster/config/suggest"
)

// decoder lays one file over the settings so far: mappings merge, and lists and single values replace.
// It stands in for the library's decoder to name the setting, the line and the remedy in each error.
type decoder struct {
	file        string
	fromProject bool
	warnings    []string
	// lostGuard is the first of the warnings that is about a guard.
	lostGuard string
	// lostGate is the first that is about land.gates.
	lostGate string
}

func (d *decoder) warn(node *yaml.Node, format string, args ...any) {
	d.warnings = append(d.warnings, document.At(d.file, node.Line, format, args...).Error())
}

func (d *decoder) want(node *yaml.Node, path, what string) error {
	return document.At(d.file, node.Line, "%s must be %s, not %s", cmp.Or(path, "the file"), what, document.Describe(node))
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) error {
	if document.IsNull(node) {
		return nil
	}
	switch target := into.Addr().Interface().(type) {
	case *Rules:
		rules, err := d.rules(node)
		*target = rules
		return err
	case *[]Override:
		if node.Kind != yaml.MappingNode {
			return d.want(node, path, "a mapping of an agent's fields")
		}
		*target = append(*target, Override{File: d.file, FromProject: d.fromProject, Fields: node})
		return nil
	case *Hosts:
		return d.hosts(node, target, path)
	case *Ports:
		return d.ports(node, target, path)
	case *Size:
		return d.size(node, target, path)
	case *[]string:
		return d.list(node, target, path)
	case *[catalogue.MaxTiers]PriceTier:
		return d.tiers(node, target[:], path)
	case *time.Duration:
		duration, ok := document.Duration(strings.ReplaceAll(node.Value, " ", ""))
		if !ok {
			return d.want(node, path, "a duration with its unit, such as 90s, 30m, 2h or 2d")
		}
		*target = duration
		return nil
	case *bool:
		if node.Kind != yaml.ScalarNode || node.Decode(target) != nil {
			return d.want(node, path, "true or false")
		}
		return nil
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, into.Elem(), path, tag)
	case reflect.Struct:
		return d.fields(node, into, path)
	case reflect.Map:
		return d.entries(node, into, path, strings.Fields(tag.Get("keys")))
	case reflect.String:
		return d.text(node, into, path, strings.Fields(tag.Get("oneof")))
	default:
		return d.number(node, into, path, tag.Get("range"))
	}
}

func (d *decoder) fields(node *yaml.Node, into reflect.Value, path string) error {
	names := settingNames(into.Type())
	if node.Kind != yaml.MappingNode {
		return d.want(node, path, "a mapping with keys such as "+names[0])
	}
	for key, value := range document.Pairs(node) {
		i := slices.Index(names, key.Value)
		if i < 0 {
			d.unknown(path, key, value, names)
			continue
		}
		setting := join(path, key.Value)
		if err := d.decode(value, into.Field(i), setting, currentTag(setting, into.Type().Field(i).Tag)); err != nil {
			return err
		}
	}
	return nil
}

// settingNames lists the keys of a struct's fields. Those that are not settings come last in it.
func settingNames(t reflect.Type) []string {
	var names []string
	for field := range t.Fields() {
		if name := field.Tag.Get("yaml"); name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// hintForKey also knows a key that is spelt well but stands in the wrong section.
func hintForKey(key string, siblings []string) string {
	if hint := suggest.Hint(key, siblings); hint != "" {
		return hint
	}
	for section := range reflect.TypeFor[Settings]().Fields() {
		name := section.Tag.Get("yaml")
		if name == key {
			return "; it belongs at the top level, with no indentation"
		}
		if name != "-" && section.Type.Kind() == reflect.Struct && slices.Contains(settingNames(section.Type), key) {
			return "; it belongs under " + name
		}
	}
	return ""
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func (d *decoder) entries(node *yaml.Node, into reflect.Value, path string, keys []string) error {
	// A provider's models may be a plain list of ids.
	if models, ok := reflect.TypeAssert[*map[string]ModelSpec](into.Addr()); ok && node.Kind == yaml.SequenceNode {
		var ids []string
		err := d.list(node, &ids, path)
		*models = map[string]ModelSpec{}
		for _, id := range ids {
			(*models)[id] = ModelSpec{}
		}
		return err
	}
	if node.Kind != yaml.MappingNode {
		return d.want(node, path, "a mapping of names to values")
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for key, value := range document.Pairs(node) {
		if len(keys) > 0 && !slices.Contains(keys, key.Value) {
			d.warn(key, "unknown setting %q is ignored%s", join(path, key.Value),
				cmp.Or(suggest.Hint(key.Value, keys), "; "+path+" takes "+alternatives(keys)))
			continue
		}
		name, entry := reflect.ValueOf(key.Value), reflect.New(into.Type().Elem()).Elem()
		if earlier := into.MapIndex(name); earlier.IsValid() {
			entry.Set(earlier)
		}
		if err := d.decode(value, entry, join(path, key.Value), ""); err != nil {
			return err
		}
		into.SetMapIndex(name, entry)
	}
	return nil
}

// tiers takes a single tier as a list of one.
func (d *decoder) tiers(node *yaml.Node, into []PriceTier, path string) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	if len(items) > len(into) {
		return document.At(d.file, node.Line, "%s has more than the limit of %d tiers", path, len(into))
	}
	for i, item := range items {
		if err := d.fields(item, reflect.ValueOf(&into[i]).Elem(), path); err != nil {
			return err
		}
		if into[i].Above == 0 || document.Find(item, "input") == nil || document.Find(item, "output") == nil {
			return document.At(d.file, item.Line, "each of %s needs above, input and output, as in {above: 200000, input: 6, output: 22.5}", path)
		}
	}
	return nil
}

// list takes a single value as a list of one.
func (d *decoder) list(node *yaml.Node, into *[]string, path string) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	*into = []string{}
	for _, item := range items {
		if item.Kind != yaml.ScalarNode || document.IsNull(item) {
			return d.want(item, path, "a list of names, such as [a, b]")
		}
		*into = append(*into, item.Value)
	}
	return nil
}

func (d *decoder) text(node *yaml.Node, into reflect.Value, path string, choices []string) error {
	if node.Kind != yaml.ScalarNode {
		return d.want(node, path, "text")
	}
	value := node.Value
	if len(choices) > 0 {
		value = strings.ToLower(strings.TrimSpace(value))
		if value == "false" && slices.Contains(choices, "off") {
			value = "off"
		}
		if !slices.Contains(choices, value) {
			return document.At(d.file, node.Line, "%s must be %s, not %s%s", path, alternatives(choices), document.Describe(node), suggest.Hint(value, choices))
		}
	}
	into.SetString(value)
	return nil
}

func alternatives(choices []string) string {
	return strings.Join(choices[:len(choices)-1], ", ") + " or " + choices[len(choices)-1]
}

// maxNumber keeps every whole number exact as a float.
const maxNumber = 1e15

func (d *decoder) number(node *yaml.Node, into reflect.Value, path, bounds string) error {
	text, what := strings.ReplaceAll(node.Value, "_", ""), "a whole number"
	if into.CanFloat() {
		text, what = strings.TrimPrefix(text, "$"), "a number of dollars such as 2.50"
	}
	low, high := 0.0, maxNumber
	if from, to, ok := strings.Cut(bounds, " "); ok {
		low, _ = strconv.ParseFloat(from, 64) // The tags are ours, and tested.
		high, _ = strconv.ParseFloat(to, 64)
		what += " from " + from + " to " + to
	} else {
		what += ", 0 or more"
	}
	value, err := strconv.ParseFloat(text, 64)
	ok := err == nil && !math.IsNaN(value)
	if into.CanInt() {
		var count int64
		count, ok = document.Count(text)
		// 200.000 is two hundred thousand in much of the world, so only a count such as 1.5m has a point.
		ok = ok && (!strings.Contains(text, ".") || strings.ContainsAny(text, "kKmM"))
		value = float64(count)
	}
	if !ok || value < low || value > high {
		return d.want(node, path, what)
	}
	if into.CanFloat() {
		into.SetFloat(value)
	} else {
		into.SetInt(int64(value))
	}
	return nil
}

// rules reads the permissions of the settings.
func (d *decoder) rules(node *yaml.Node) (Rules, error) {
	lost, doubtful := CheckRules(d.file, node)
	for _, problem := range lost {
		d.refuse(problem)
	}
	for _, problem := range doubtful {
		d.warnings = append(d.warnings, problem.Error())
	}
	return ParseRules(d.file, node)
}
