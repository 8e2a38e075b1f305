package script

import (
	"reflect"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/unistring"
)

// The names of the functions that a traced script calls. No script can declare them.
const (
	traceThrow = "muster throw"
	traceWait  = "muster wait"
)

// trail is where a script has been. It gives a line to the faults that have no stack: a thrown value that
// is no Error, a wait that nothing ends, and a result that cannot be returned.
type trail struct {
	thrown   goja.Value
	thrownAt string
	// waitsAt is the latest await or return at the top level.
	waitsAt string
}

// follow defines the functions that trace has the script call. Each returns its argument.
func (m *machine) follow() error {
	for name, note := range map[string]func(goja.Value){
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
// goes by reflection. It holds the nodes that it has seen, since a declaration is in the tree twice.
type tracer map[any]bool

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
		if node.IsNil() || t[node.Interface()] {
			return
		}
		t[node.Interface()] = true
		switch found := node.Interface().(type) {
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
			depth++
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

func through(name unistring.String, at file.Idx, value ast.Expression) ast.Expression {
	return &ast.CallExpression{Callee: &ast.Identifier{Name: name, Idx: at}, ArgumentList: []ast.Expression{value}, LeftParenthesis: at, RightParenthesis: at}
}
