package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// top is the repository, as seen from this package. A story's commands run in the test's own process.
const top = "../.."

// example writes a page's nth code block in a language to a file: example PAGE LANGUAGE N FILE.
func example(ts *testscript.TestScript, args []string) {
	page, err := os.ReadFile(filepath.Join(top, args[0]))
	ts.Check(err)
	number, err := strconv.Atoi(args[2])
	ts.Check(err)
	blocks := regexp.MustCompile("(?s)```"+args[1]+"\n(.*?)```").FindAllSubmatch(page, -1)
	if number > len(blocks) {
		ts.Fatalf("%s has %d blocks of %s", args[0], len(blocks), args[1])
	}
	path := ts.MkAbs(args[3])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	ts.Check(os.WriteFile(path, blocks[number-1][1], 0o600))
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(top + "/docs/*.md")
	for _, path := range append(pages, top+"/README.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(string(page), -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target, err := os.ReadFile(filepath.Join(filepath.Dir(path), cmp.Or(file, filepath.Base(path))))
			if err != nil {
				t.Errorf("%s links to %s: %v", strings.TrimPrefix(path, top), link[1], err)
			} else if anchor != "" && !slices.Contains(anchors(string(target)), anchor) {
				t.Errorf("%s links to %s, which is no heading", strings.TrimPrefix(path, top), link[1])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var names []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		name := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}
