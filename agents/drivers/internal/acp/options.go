package acp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func optionFor(category string, options []configOption) (configOption, bool) {
	at := slices.IndexFunc(options, func(option configOption) bool { return cmp.Or(option.Category, option.ID) == category })
	if at < 0 {
		return configOption{}, false
	}
	return options[at], true
}

func (o configOption) values() []string {
	var values []string
	for _, entry := range o.Options {
		for _, choice := range append([]choice{entry}, entry.Options...) {
			if choice.Value != "" {
				values = append(values, choice.Value)
			}
		}
	}
	return values
}

// nameOf is a value as a user writes it. Qwen Code ends a model's with the kind of its login, in brackets.
func nameOf(value string) string {
	name, _, _ := strings.Cut(value, "(")
	return name
}

func (o configOption) valueOf(name string) (string, bool) {
	values := o.values()
	at := slices.Index(values, name)
	if at < 0 {
		at = slices.IndexFunc(values, func(value string) bool { return nameOf(value) == name })
	}
	if at < 0 {
		return "", false
	}
	return values[at], true
}

func (o configOption) summary() string {
	const most = 12
	values := o.values()
	if len(values) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(values[:most], ", "), len(values)-most)
	}
	return strings.Join(values, ", ")
}
