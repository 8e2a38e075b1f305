package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var promise = flag.Bool("promise", false, "add the new exported names to testdata/api.txt")

const apiFile = "../../testdata/api.txt"

// TestExportedNamesAreKept holds the module to testdata/api.txt, to which lines are only ever added.
func TestExportedNamesAreKept(t *testing.T) {
	data, err := os.ReadFile(apiFile)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	surface := &apiSurface{t: t}
	for pkg := range imports(t) {
		if topFolder(pkg) != "cmd" && !isInternal(pkg) {
			surface.addPackage(pkg)
		}
	}
	for _, line := range promised {
		if !slices.Contains(surface.lines, line) {
			t.Errorf("a release promised this, so bring it back: %s", line)
		}
	}
	added := slices.DeleteFunc(surface.lines, func(line string) bool { return slices.Contains(promised, line) })
	if *promise {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, added))))
		if err := os.WriteFile(apiFile, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if len(added) > 0 {
		t.Errorf("unexport these, or promise them for good with: go test ./cmd/muster -run ExportedNames -promise\n%s", strings.Join(added, "\n"))
	}
}

func isInternal(pkg string) bool { return slices.Contains(strings.Split(pkg, "/"), "internal") }

// apiSurface has a line for each exported name, field and method. It reads syntax alone, since
// types would take a build of every dependency.
type apiSurface struct {
	t     *testing.T
	lines []string
}

// declaration is one at the top of a file.
type declaration struct {
	ast.Decl
	file *ast.File
}

func (s *apiSurface) declarations(pkg string) []declaration {
	var found []declaration
	names, _ := filepath.Glob(filepath.Join("../..", pkg, "*.go")) // The pattern is sound.
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			s.t.Fatal(err)
		}
		for _, decl := range file.Decls {
			found = append(found, declaration{decl, file})
		}
	}
	return found
}

func (s *apiSurface) addPackage(pkg string) {
	for _, decl := range s.declarations(pkg) {
		s.addDeclaration(decl, func(name string) string {
			if !token.IsExported(name) {
				return ""
			}
			return pkg + "." + name
		})
	}
}

// addDeclaration adds what decl declares, under the names that public gives. An empty one is left out.
func (s *apiSurface) addDeclaration(decl declaration, public func(string) string) {
	switch d := decl.Decl.(type) {
	case *ast.FuncDecl:
		if d.Recv == nil {
			s.add(public(d.Name.Name), signature(d.Type))
		} else if owner := public(strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*")); owner != "" && d.Name.IsExported() {
			s.add(owner+"."+d.Name.Name, signature(d.Type))
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				s.addType(public(spec.Name.Name), spec, decl.file)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					s.add(public(name.Name), describeValue(d.Tok, spec))
				}
			}
		}
	}
}

func (s *apiSurface) add(name, what string) {
	if name != "" {
		s.lines = append(s.lines, name+" "+what)
	}
}

// describeValue keeps the text of a constant, which files and JSON hold. A number is a limit, and may rise.
func describeValue(kind token.Token, spec *ast.ValueSpec) string {
	text := kind.String()
	if spec.Type != nil {
		text += " " + types.ExprString(spec.Type)
	}
	if len(spec.Values) == 1 {
		if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text += " = " + literal.Value
		}
	}
	return text
}

func (s *apiSurface) addType(name string, spec *ast.TypeSpec, file *ast.File) {
	if name == "" {
		return
	}
	switch shape := spec.Type.(type) {
	case *ast.StructType:
		s.add(name, "struct")
		s.addMembers(name, shape.Fields)
	case *ast.InterfaceType:
		s.add(name, "interface")
		s.addMembers(name, shape.Methods)
	case *ast.SelectorExpr:
		if pkg := importedAs(file, types.ExprString(shape.X)); spec.Assign.IsValid() && isInternal(pkg) {
			// An alias promises all of the internal type.
			for _, decl := range s.declarations(pkg) {
				s.addDeclaration(decl, func(own string) string { return map[string]string{shape.Sel.Name: name}[own] })
			}
			return
		}
		s.add(name, "type "+signature(shape))
	default:
		s.add(name, "type "+signature(shape))
	}
}

func importedAs(file *ast.File, name string) string {
	for _, spec := range file.Imports {
		if imported, _ := strconv.Unquote(spec.Path.Value); path.Base(imported) == name {
			return strings.TrimPrefix(imported, module)
		}
	}
	return ""
}

func (s *apiSurface) addMembers(owner string, members *ast.FieldList) {
	for _, member := range members.List {
		what := signature(member.Type)
		if member.Tag != nil {
			what += " " + member.Tag.Value
		}
		if member.Names == nil {
			s.add(owner, "embeds "+what)
		}
		for _, name := range member.Names {
			if name.IsExported() {
				s.add(owner+"."+name.Name, what)
			}
		}
	}
}

// signature spells a type without the names of parameters, which may change.
func signature(shape ast.Expr) string {
	function, ok := shape.(*ast.FuncType)
	if !ok {
		return types.ExprString(shape)
	}
	list := func(fields *ast.FieldList) string {
		var shapes []string
		for i := 0; fields != nil && i < len(fields.List); i++ {
			shapes = append(shapes, slices.Repeat([]string{signature(fields.List[i].Type)}, max(1, len(fields.List[i].Names)))...)
		}
		return strings.Join(shapes, ", ")
	}
	return strings.TrimSuffix(fmt.Sprintf("func(%s) (%s)", list(function.Params), list(function.Results)), " ()")
}
