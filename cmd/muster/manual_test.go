package main

import (
	"os"
	"path/filepath"
	"regexp"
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
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(string(page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s links to %s: %v", strings.TrimPrefix(path, top), link[1], err)
			}
		}
	}
}
