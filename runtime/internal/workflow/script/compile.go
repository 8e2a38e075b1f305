package script

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// compile wraps the script in a function, on its first line so that the numbers of its lines hold.
func (m *machine) compile() (*goja.Program, error) {
	source := m.start.Script
	if strings.HasPrefix(source, "#!") {
		source = "//" + source
	}
	tree, err := parser.ParseFile(nil, m.start.File, "(async function () {"+source+"\n})()", 0, parser.WithDisableSourceMaps)
	if err != nil || !isOneCall(tree) {
		line, message := firstFault(source, err)
		return nil, fmt.Errorf("%s: SyntaxError: %s", m.start.place(line), message)
	}
	if isEmpty(tree) {
		return nil, fmt.Errorf("%s: the script is empty; write its steps there, or name another workflow", m.start.File)
	}
	if !m.start.Own {
		tracer{file: tree.File, seen: map[any]bool{}}.trace(reflect.ValueOf(tree), 0)
	}
	program, err := goja.CompileAST(tree, false)
	if problem, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && problem.File != nil {
		return nil, fmt.Errorf("%s: SyntaxError: %s", m.start.place(problem.File.Position(problem.Offset).Line), problem.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", m.start.File, err)
	}
	return program, nil
}

func isOneCall(tree *ast.Program) bool {
	if statement, ok := tree.Body[0].(*ast.ExpressionStatement); ok && len(tree.Body) == 1 {
		if call, ok := statement.Expression.(*ast.CallExpression); ok {
			_, ok = call.Callee.(*ast.FunctionLiteral)
			return ok
		}
	}
	return false
}

// isEmpty reports whether the wrapper, which isOneCall has found, holds nothing but comments and semicolons.
func isEmpty(tree *ast.Program) bool {
	wrapper := tree.Body[0].(*ast.ExpressionStatement).Expression.(*ast.CallExpression).Callee.(*ast.FunctionLiteral)
	return !slices.ContainsFunc(wrapper.Body.List, func(statement ast.Statement) bool {
		_, empty := statement.(*ast.EmptyStatement)
		return !empty
	})
}

// firstFault tells of the parser's error, which may be nil, in terms of the script and not of its wrapper.
func firstFault(source string, err error) (line int, message string) {
	lines := strings.Count(strings.TrimRight(source, "\n"), "\n") + 1
	line, message = lines+1, "the script ends before a bracket or a quote is closed"
	if problems, ok := errors.AsType[parser.ErrorList](err); ok && len(problems) > 0 {
		if at := problems[0].File.Position(problems[0].Offset).Line; at <= lines {
			line, message = at, problems[0].Message
		}
	}
	if stray := strayBrace(source); stray > 0 && stray < line {
		return stray, "the script closes a bracket that it did not open"
	}
	return min(line, lines), message
}

// strayBrace returns the line at which a function around the script would end, or 0. The parser finds
// fault only with what follows that.
func strayBrace(source string) int {
	tree, _ := parser.ParseFile(nil, "", "async function f() {"+source+"\n}", 0, parser.WithDisableSourceMaps) // It gives the tree in spite of errors.
	if tree != nil && len(tree.Body) > 0 {
		if wrapper, ok := tree.Body[0].(*ast.FunctionDeclaration); ok && wrapper.Function.Body != nil {
			return lineAt(tree.File, wrapper.Function.Body.RightBrace)
		}
	}
	return 0
}
