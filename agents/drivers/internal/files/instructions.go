package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-muster/muster/agents/fileview"
	"github.com/agent-muster/muster/config"
)

const (
	maxInstructions = 256 << 10
	// maxImportDepth is how many imports deep Claude Code goes.
	maxImportDepth = 5
	// maxImports and maxImported bound the imported files together.
	maxImports  = 100
	maxImported = 1 << 20
)

// readInstructions returns the text of a file such as AGENTS.md in the project at root. Unless the project is
// trusted, the file must be inside it: no rule stands between this file and the model.
func readInstructions(view fileview.View, path, root string, trusted bool) (string, error) {
	data, err := Read(view, path, maxInstructions)
	if err != nil {
		return "", err
	}
	if !trusted && !leadsInto(root, path) {
		return "", fmt.Errorf("%s leads out of the project; to follow it, run `muster trust`", path)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is not text", path)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// ProjectFolders returns the project's root, and the folders from there to cwd.
func ProjectFolders(cwd string) (root string, dirs []string) {
	root, dirs = config.ProjectRoot(cwd), []string{cwd}
	for dir := cwd; dir != root && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return root, dirs
}

// LeadsOut reports whether a file of the project at root exists, and is outside it once its links are followed.
func LeadsOut(root, path string) bool {
	_, err := os.Stat(path)
	return err == nil && !leadsInto(root, path)
}

// leadsInto does not count .git, whose settings may hold the token that it was cloned with.
func leadsInto(root, path string) bool {
	root, rootErr := filepath.EvalSymlinks(root)
	path, pathErr := filepath.EvalSymlinks(path)
	inside, err := filepath.Rel(root, path)
	return errors.Join(rootErr, pathErr, err) == nil && filepath.IsLocal(inside) && !strings.HasPrefix(inside, ".git/")
}

// Guide gathers a project's instructions with the files that they import as @path, each file once.
type Guide struct {
	View    fileview.View
	Trusted bool
	// Home is where an import's ~ leads.
	Home string

	Files []GuideFile
	// LeftOut says why each file that should be in Files is not.
	LeftOut []error

	imports, importedBytes int
}

// GuideFile is one file of instructions.
type GuideFile struct {
	Path, Text string

	info fs.FileInfo
}

// Add takes in a file of the project at root, and after it those that it imports. It reports whether the
// file is there and could be read.
func (g *Guide) Add(path, root string) bool {
	err := g.add(path, root, 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.LeftOut = append(g.LeftOut, err)
	}
	return err == nil
}

var errTooManyImports = fmt.Errorf("imports may add up to %d files and %d MiB", maxImports, maxImported>>20)

func (g *Guide) add(path, root string, depth int) error {
	info, err := g.View.Stat(path)
	if err != nil {
		return err
	}
	for _, file := range g.Files {
		if fileview.SameFile(file.info, info) {
			return nil
		}
	}
	if depth > maxImportDepth {
		return fmt.Errorf("%s is more than %d imports deep", path, maxImportDepth)
	}
	content, err := readInstructions(g.View, path, root, g.Trusted)
	if err != nil {
		return err
	}
	if depth > 0 {
		g.importedBytes += len(content)
		if g.importedBytes > maxImported {
			return fmt.Errorf("%s: %w", path, errTooManyImports)
		}
	}
	g.Files = append(g.Files, GuideFile{path, content, info})
	g.addImports(path, content, root, depth+1)
	return nil
}

func (g *Guide) addImports(importer, content, root string, depth int) {
	for _, mention := range mentions(content) {
		path, found := g.locate(filepath.Dir(importer), mention)
		// Most words with an @ that name no file are people or packages.
		if !found && filepath.Ext(path) != ".md" {
			continue
		}
		g.imports++
		if g.imports > maxImports {
			g.LeftOut = append(g.LeftOut, fmt.Errorf("%s and later imports: %w", path, errTooManyImports))
			return
		}
		if err := g.add(path, root, depth); err != nil {
			g.LeftOut = append(g.LeftOut, fmt.Errorf("%s imports @%s: %w", importer, mention, err))
		}
	}
}

// locate finds the file that a mention names: as it is written, or without the punctuation after it.
func (g *Guide) locate(dir, mention string) (path string, found bool) {
	for _, name := range []string{mention, strings.TrimRight(mention, `.,;:!?)*_"'`)} {
		path = name
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			path = filepath.Join(g.Home, rest)
		} else if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if info, err := g.View.Stat(path); err == nil && !info.IsDir() {
			return path, true
		}
	}
	return path, false
}

// mentionPattern matches an @ that starts a word. A space in the path has a backslash before it.
var mentionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s(*])@((?:\\ |[^\s#])+)`) })

// mentions returns what follows each @ of a Markdown text, outside its code and its blocks of HTML.
func mentions(markdown string) []string {
	if !mentionPattern().MatchString(markdown) {
		return nil
	}
	source := []byte(markdown)
	blank := func(segment text.Segment) {
		copy(source[segment.Start:segment.Stop], bytes.Repeat([]byte(" "), segment.Stop-segment.Start))
	}
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // The walker has no errors.
		if words, ok := node.(*ast.Text); ok && node.Parent().Kind() == ast.KindCodeSpan {
			blank(words.Segment)
		}
		if node.Type() == ast.TypeBlock && node.IsRaw() {
			for i := range node.Lines().Len() {
				blank(node.Lines().At(i))
			}
		}
		return ast.WalkContinue, nil
	})
	var found []string
	for _, match := range mentionPattern().FindAllSubmatch(source, -1) {
		found = append(found, strings.ReplaceAll(string(match[1]), `\ `, " "))
	}
	return found
}
