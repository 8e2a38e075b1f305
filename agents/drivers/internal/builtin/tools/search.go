package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agent-muster/muster/agents"
	"github.com/agent-muster/muster/agents/drivers/internal/files"
	"github.com/agent-muster/muster/agents/toolparams"
	"github.com/agent-muster/muster/artifacts"
)

const (
	// maxFound ends a search, and maxExcerpt bounds the line that is shown of a match.
	maxFound   = 1000
	maxExcerpt = 300
)

type searchArgs struct{ Pattern, Path, Glob string }

// findings is the list that a search gives.
type findings struct {
	text    strings.Builder
	count   int
	skipped int
}

// add returns fs.SkipAll once the list is full.
func (f *findings) add(line string) error {
	if f.count == maxFound {
		fmt.Fprintf(&f.text, "[Stopped after %d. Narrow the search to see the rest.]\n", maxFound)
		return fs.SkipAll
	}
	f.count++
	f.text.WriteString(line + "\n")
	return nil
}

func (w Workspace) search(ctx context.Context, root, one, many string, visit func(found *findings, file, relative string, entry fs.DirEntry) error) (artifacts.ToolResult, error) {
	var found findings
	unreadable, err := walk(ctx, w.Files, root, func(file, relative string, entry fs.DirEntry) error {
		return visit(&found, file, relative, entry)
	})
	if found.count == 0 && err == nil {
		found.text.WriteString("No " + many + ".\n")
	}
	if skipped := found.skipped + unreadable; skipped > 0 {
		fmt.Fprintf(&found.text, "[Skipped as unreadable or over %d MiB: %s.]\n", maxFile>>20, count(skipped, "path", "paths"))
	}
	if err != nil {
		return artifacts.ToolResult{Output: w.bounded(found.text.String())}, err
	}
	return artifacts.ToolResult{Output: w.bounded(found.text.String()), Note: count(found.count, one, many)}, nil
}

// matchesGlob holds a glob with no slash against the name, at any depth. One with a slash is for the path,
// which models write from the folder searched, from the run's folder or from the root.
func (w Workspace) matchesGlob(glob, file, relative string) bool {
	if !strings.Contains(glob, "/") {
		return doublestar.MatchUnvalidated(glob, path.Base(relative))
	}
	glob = path.Clean(glob)
	if path.IsAbs(glob) {
		return doublestar.MatchUnvalidated(glob, file)
	}
	return doublestar.MatchUnvalidated(glob, relative) || doublestar.MatchUnvalidated(glob, w.show(file))
}

func checkGlob(glob string) error {
	if !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a valid glob; write one such as *.go or src/**/*.{ts,tsx}", glob)
	}
	return nil
}

func (w Workspace) findTool() Tool {
	return define(agents.ToolFind, "Find files and folders by glob. It leaves out what .gitignore ignores.",
		toolparams.List{
			toolparams.Required("pattern", "A glob such as *.go, which matches names at any depth, or src/**/*.ts"),
			toolparams.Optional("path", "string", "The folder to search; the working folder by default"),
		},
		func(args searchArgs) (Action, error) {
			if err := checkGlob(args.Pattern); err != nil {
				return Action{}, err
			}
			visit := func(found *findings, file, relative string, entry fs.DirEntry) error {
				switch {
				case !w.matchesGlob(args.Pattern, file, relative):
					return nil
				case entry.IsDir():
					return found.add(w.show(file) + "/")
				}
				return found.add(w.show(file))
			}
			return w.onPath(args.Pattern, args.Path, func(ctx context.Context, root string) (artifacts.ToolResult, error) {
				return w.search(ctx, root, "file", "files", visit)
			})
		})
}

func (w Workspace) grepTool() Tool {
	return define(agents.ToolGrep, "Search the text of files, and return path:line:text for each match. It leaves out binary files and what .gitignore ignores.",
		toolparams.List{
			toolparams.Required("pattern", "A regular expression in RE2 syntax; start it with (?i) to ignore case"),
			toolparams.Optional("path", "string", "The file or folder to search; the working folder by default"),
			toolparams.Optional("glob", "string", "Search only the files that match, such as *.go; or with ! before it, all others"),
		},
		func(args searchArgs) (Action, error) {
			pattern, err := regexp.Compile("(?m)" + args.Pattern)
			if err != nil {
				return Action{}, fmt.Errorf("%w; put a backslash before a special character to match it as it is", err)
			}
			glob, negated := strings.CutPrefix(cmp.Or(args.Glob, "*"), "!")
			if err := checkGlob(glob); err != nil {
				return Action{}, err
			}
			return w.onPath(args.Pattern, args.Path, func(ctx context.Context, root string) (artifacts.ToolResult, error) {
				return w.search(ctx, root, "match", "matches", func(found *findings, file, relative string, entry fs.DirEntry) error {
					if !entry.Type().IsRegular() || w.matchesGlob(glob, file, relative) == negated {
						return nil
					}
					return w.grepFile(found, pattern, file)
				})
			})
		})
}

func (w Workspace) grepFile(found *findings, pattern *regexp.Regexp, file string) error {
	data, err := files.Read(w.Files, file, maxFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		found.skipped++
	}
	if isBinary(data) {
		return nil
	}
	data = bytes.TrimPrefix(data, []byte(bom))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	// Most files have no match, and one pass over the whole is the quickest way to know.
	if !pattern.Match(data) {
		return nil
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		line = bytes.TrimSuffix(line, []byte("\n"))
		if at := pattern.FindIndex(line); at != nil {
			if err := found.add(fmt.Sprintf("%s:%d:%s", w.show(file), number, excerpt(line, at[0]))); err != nil {
				return err
			}
		}
	}
	return nil
}

// excerpt is the line, or of a long one the part around the match.
func excerpt(line []byte, at int) string {
	if len(line) <= maxExcerpt {
		return string(line)
	}
	start := max(at-maxExcerpt/3, 0)
	return "…" + strings.ToValidUTF8(string(line[start:min(start+maxExcerpt, len(line))]), "") + "…"
}
