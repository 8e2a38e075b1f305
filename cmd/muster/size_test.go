package main

import (
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	maxMethods   = 45
	maxRootLines = 2500
)

// sourceFiles is goFiles without the tests.
func sourceFiles(t *testing.T, folder string) []string {
	return slices.DeleteFunc(goFiles(t, folder), func(path string) bool { return strings.HasSuffix(path, "_test.go") })
}

// methodsIn returns the methods in a folder by their type, which is named as in "tui/internal/roster.Model".
func methodsIn(t *testing.T, folder string) map[string][]*ast.FuncDecl {
	methods := map[string][]*ast.FuncDecl{}
	for _, path := range sourceFiles(t, folder) {
		_, file := parseFile(t, path, nil)
		for _, declaration := range file.Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && method.Recv != nil {
				receiver := strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*")
				name := strings.TrimPrefix(filepath.Dir(path), "../../") + "." + receiver
				methods[name] = append(methods[name], method)
			}
		}
	}
	return methods
}

func TestNoTypeHasTooManyMethods(t *testing.T) {
	for name, methods := range methodsIn(t, "./...") {
		if len(methods) > maxMethods && name != "runtime.Fleet" {
			t.Errorf("%s has %d methods, and the limit is %d; give one of its jobs to a type of its own", name, len(methods), maxMethods)
		}
	}
}

func TestFleetOnlyForwards(t *testing.T) {
	methods := methodsIn(t, "runtime")["runtime.Fleet"]
	if len(methods) == 0 {
		t.Fatal("Fleet has no methods")
	}
	for _, method := range methods {
		if !forwards(method.Body) {
			t.Errorf("Fleet.%s does more than forward; move its work to one of the fleet's parts", method.Name)
		}
	}
}

// forwards reports whether a body is one call or one return, with no function written inside it.
func forwards(body *ast.BlockStmt) bool {
	statements := 0
	for node := range ast.Preorder(body) {
		switch node.(type) {
		case *ast.ReturnStmt, *ast.ExprStmt:
			statements++
		case ast.Stmt:
			if node != body {
				return false
			}
		}
	}
	return statements == 1
}

func TestTheRootOfTheRuntimeIsSmall(t *testing.T) {
	lines := 0
	for _, path := range sourceFiles(t, "runtime") {
		files, file := parseFile(t, path, nil)
		lines += files.File(file.Pos()).LineCount()
	}
	if lines > maxRootLines {
		t.Errorf("the root of runtime has %d lines, and the limit is %d; move a subject to a package under internal", lines, maxRootLines)
	}
}
