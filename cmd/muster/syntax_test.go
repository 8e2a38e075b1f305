package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestNoIfHidesAStatement(t *testing.T) {
	for _, path := range goFiles(t, "./...") {
		for _, place := range hiddenStatements(t, path, nil) {
			t.Errorf("%s: the condition uses nothing that this statement sets; give it a line of its own", place)
		}
	}
}

func TestHiddenStatementsAreTold(t *testing.T) {
	for header, hidden := range map[string]bool{
		"err := f(); err != nil":       false,
		"_, ok := m[k]; !ok":           false,
		"m.err = f(); m.err != nil":    false,
		"n++; n > 1":                   false,
		"letter.Remove(); does.wakes":  true,
		"err := f(); other.err != nil": true,
		"m.top = 0; m.height > 0":      true,
		"done <- true; ok":             true,
	} {
		found := hiddenStatements(t, "sample.go", "package p\nfunc _() { if "+header+" {} }")
		if got := len(found) > 0; got != hidden {
			t.Errorf("if %s: hidden is %v, want %v", header, got, hidden)
		}
	}
}

// hiddenStatements lists the ifs of a file whose condition uses nothing that their first statement sets.
func hiddenStatements(t *testing.T, path string, source any) []token.Position {
	files, file := parseFile(t, path, source)
	var found []token.Position
	for node := range ast.Preorder(file) {
		branch, ok := node.(*ast.IfStmt)
		if !ok || branch.Init == nil {
			continue
		}
		if !slices.ContainsFunc(setBy(branch.Init), func(target ast.Expr) bool { return uses(branch.Cond, target) }) {
			found = append(found, files.Position(branch.Pos()))
		}
	}
	return found
}

func setBy(statement ast.Stmt) []ast.Expr {
	switch statement := statement.(type) {
	case *ast.AssignStmt:
		return statement.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{statement.X}
	default:
		return nil
	}
}

// uses reports whether target stands in an expression, other than as the name of a field.
func uses(expression, target ast.Expr) (found bool) {
	ast.Inspect(expression, func(node ast.Node) bool {
		if part, ok := node.(ast.Expr); ok && types.ExprString(part) == types.ExprString(target) {
			found = true
		}
		if selector, ok := node.(*ast.SelectorExpr); ok {
			found = found || uses(selector.X, target)
			return false
		}
		return true
	})
	return found
}

// A command that is only written into a message gives the dashboard no key to offer in its place.
func TestAdviceIsNeverOnlyText(t *testing.T) {
	command := regexp.MustCompile(`: muster (resume|steer|fork) `)
	for _, folder := range []string{"agents/...", "artifacts/...", "runtime/..."} {
		for _, path := range goFiles(t, folder) {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			files, file := parseFile(t, path, nil)
			for node := range ast.Preorder(file) {
				if text, ok := node.(*ast.BasicLit); ok && command.MatchString(text.Value) {
					t.Errorf("%s: make this message with an artifacts.Advice", files.Position(text.Pos()))
				}
			}
		}
	}
}

// goFiles lists the Go files in a folder of the module, and those below it if it ends in "/...".
func goFiles(t *testing.T, folder string) (paths []string) {
	folder, deep := strings.CutSuffix(folder, "/...")
	top := filepath.Join("../..", folder)
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != top && (!deep || entry.Name() == "testdata"):
			return fs.SkipDir
		case filepath.Ext(path) == ".go":
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func parseFile(t *testing.T, path string, source any) (*token.FileSet, *ast.File) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return files, file
}
