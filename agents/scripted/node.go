package scripted

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// node is a part of a request's JSON, with its place. Unlike a struct, it keeps the fields that should
// not be there. Asking for what it lacks gives an absent node.
type node struct {
	path  string // such as messages[2].content
	value any
}

func (n node) present() bool { return n.value != nil }

func (n node) text() string {
	text, _ := n.value.(string)
	return text
}

func (n node) number() int {
	number, _ := n.value.(float64)
	return int(number)
}

func (n node) fields() map[string]any {
	fields, _ := n.value.(map[string]any)
	return fields
}

// get returns an object's field, or the item of a list whose index is key.
func (n node) get(key string) node {
	if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(n.items()) {
		return n.items()[index]
	}
	return node{strings.TrimPrefix(n.path+"."+key, "."), n.fields()[key]}
}

func (n node) items() []node {
	values, _ := n.value.([]any)
	items := make([]node, len(values))
	for i, value := range values {
		items[i] = node{n.path + "[" + strconv.Itoa(i) + "]", value}
	}
	return items
}

func (n node) isEmptyList() bool {
	values, ok := n.value.([]any)
	return ok && len(values) == 0
}

func (n node) keys() []string { return slices.Sorted(maps.Keys(n.fields())) }

// unknown returns the first field that is not among the words of known, or "".
func (n node) unknown(known string) string {
	for _, key := range n.keys() {
		if !among(key, known) {
			return key
		}
	}
	return ""
}

// all yields n and everything within it.
func (n node) all() iter.Seq[node] {
	return func(yield func(node) bool) {
		for queue := []node{n}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			queue = append(queue, queue[0].items()...)
			for _, key := range queue[0].keys() {
				queue = append(queue, queue[0].get(key))
			}
		}
	}
}

// dotted is the path as Anthropic writes it: messages.2.content.
func (n node) dotted() string { return strings.NewReplacer("[", ".", "]", "").Replace(n.path) }
