package script

import (
	"fmt"
	"os"
	"reflect"
	"sync/atomic"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/unistring"
)

// The names of the functions that a traced script calls. No script can declare them.
const (
	traceLine  = "muster line"
	traceThrow = "muster throw"
	traceWait  = "muster wait"
)

// trail is where a script has been. It gives a line to the faults that have no stack: a thrown value that
// is no Error, a wait that nothing ends, a result that cannot be returned, and the death of the process.
type trail struct {
	// line is that of the latest statement. The guard reads it too.
	line atomic.Int64
	// visited holds the lines that were marked in this step.
	visited map[int64]bool

	thrown   goja.Value
	thrownAt string
	// waitsAt is the latest await or return at the top level.
	waitsAt string
}

// lineMark begins a line of standard error that tells where the script is, in case the process dies.
const lineMark = "@line "

// mark costs a system call, so it is for the first visit of a line, and for the guard's looks.
func (t *trail) mark() { fmt.Fprint(os.Stderr, lineMark, t.line.Load(), "\n") }

func (t *trail) visit(line int64) {
	t.line.Store(line)
	if !t.visited[line] {
		t.visited[line] = true
		t.mark()
	}
}

// here is the place of the latest statement.
func (m *machine) here() string { return m.start.place(int(m.line.Load())) }

// follow defines the functions that trace has the script call. Each returns its argument.
func (m *machine) follow() error {
	for name, note := range map[string]func(goja.Value){
		traceLine:  func(line goja.Value) { m.visit(line.ToInteger()) },
		traceThrow: func(value goja.Value) { m.thrown, m.thrownAt = value, m.site() },
		traceWait:  func(goja.Value) { m.waitsAt = m.site() },
	} {
		pass := m.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			note(call.Argument(0))
			return call.Argument(0)
		})
		if err := m.vm.GlobalObject().DefineDataProperty(name, pass, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE); err != nil {
			return err
		}
	}
	return nil
}

// tracer rewrites a syntax tree so that it leaves a trail. The parser's package has no walker, so it
// goes by reflection.
type tracer struct {
	file *file.File
	// seen holds the nodes that were visited, since a declaration is in the tree twice.
	seen map[any]bool
}

// trace visits a node that is inside so many functions. The script's top level is inside one.
func (t tracer) trace(node reflect.Value, depth int) {
	switch node.Kind() { //nolint:exhaustive // No other kind holds a node.
	case reflect.Interface:
		t.trace(node.Elem(), depth)
	case reflect.Slice:
		for i := range node.Len() {
			t.trace(node.Index(i), depth)
		}
	case reflect.Struct:
		for _, field := range node.Fields() {
			if field.CanInterface() {
				t.trace(field, depth)
			}
		}
	case reflect.Pointer:
		if node.IsNil() || t.seen[node.Interface()] {
			return
		}
		t.seen[node.Interface()] = true
		switch found := node.Interface().(type) {
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
			depth++
		case *ast.WithStatement:
			return // Its object would be asked for the names of the functions above, and a proxy may have any name.
		case *ast.BlockStatement:
			found.List = t.withLines(found.List)
		case *ast.CaseStatement:
			found.Consequent = t.withLines(found.Consequent)
		case *ast.ThrowStatement:
			found.Argument = through(traceThrow, found.Throw, found.Argument)
		case *ast.AwaitExpression:
			if depth == 1 {
				found.Argument = through(traceWait, found.Await, found.Argument)
			}
		case *ast.ReturnStatement:
			if depth == 1 && found.Argument != nil {
				found.Argument = through(traceWait, found.Return, found.Argument)
			}
		}
		t.trace(node.Elem(), depth)
	}
}

// withLines has each statement tell its line first. A bare string may be a directive, which must stay in front.
func (t tracer) withLines(statements []ast.Statement) (traced []ast.Statement) {
	for _, statement := range statements {
		isDirective := false
		if bare, ok := statement.(*ast.ExpressionStatement); ok {
			_, isDirective = bare.Expression.(*ast.StringLiteral)
		}
		if at := statement.Idx0(); at > 0 && !isDirective {
			line := &ast.NumberLiteral{Idx: at, Value: int64(lineAt(t.file, at))}
			traced = append(traced, &ast.ExpressionStatement{Expression: through(traceLine, at, line)})
		}
		traced = append(traced, statement)
	}
	return traced
}

func lineAt(source *file.File, at file.Idx) int {
	if at <= 0 {
		return 0
	}
	return source.Position(int(at) - source.Base()).Line
}

func through(name unistring.String, at file.Idx, value ast.Expression) ast.Expression {
	return &ast.CallExpression{Callee: &ast.Identifier{Name: name, Idx: at}, ArgumentList: []ast.Expression{value}, LeftParenthesis: at, RightParenthesis: at}
}
