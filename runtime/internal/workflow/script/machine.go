package script

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

//go:embed api.js
var api string

// machine is a script in its interpreter. One goroutine uses it.
type machine struct {
	vm    *goja.Runtime
	start Start
	now   time.Time
	// settle is what api.js returns, and stringify is JSON.stringify from before the script could change it.
	settle, stringify goja.Callable
	promise           *goja.Promise
	// unheeded holds the rejected promises that nothing has handled.
	unheeded []rejection
	warned   map[string]bool
	trail

	ops  []Op
	size int
}

// rejection is a promise that failed, with the place that the script was at.
type rejection struct {
	promise *goja.Promise
	at      string
}

func newMachine(start Start) *machine {
	m := &machine{vm: goja.New(), start: start, warned: map[string]bool{}, trail: trail{waitsAt: start.File, visited: map[int64]bool{}}}
	m.vm.SetParserOptions(parser.WithDisableSourceMaps)
	m.vm.SetMaxCallStackSize(maxCalls)
	m.vm.SetTimeSource(func() time.Time { return m.now })
	m.vm.SetPromiseRejectionTracker(func(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
		if operation == goja.PromiseRejectionReject {
			m.unheeded = append(m.unheeded, rejection{promise, m.here()})
		} else if at := slices.IndexFunc(m.unheeded, func(r rejection) bool { return r.promise == promise }); at >= 0 {
			m.unheeded = slices.Delete(m.unheeded, at, at+1)
		}
	})
	return m
}

// enter sets the clock and the dice for a step. The dice depend on the call that was settled and not on
// those before it, so that a retry of one child leaves the numbers of the others as they were.
func (m *machine) enter(call string, now time.Time) {
	hash := fnv.New64a()
	hash.Write([]byte(call))
	m.vm.SetRandSource(rand.New(rand.NewPCG(m.start.Seed, hash.Sum64())).Float64)
	m.now = now
	clear(m.visited)
}

// begin runs the script up to its first wait.
func (m *machine) begin() Step {
	m.enter("", m.start.Time)
	program, err := m.compile()
	if err != nil {
		return Step{End: &End{Error: err.Error()}}
	} else if m.start.ParseOnly {
		return Step{End: &End{}}
	}
	if err := m.install(); err != nil {
		return m.leave(err)
	}
	value, err := m.vm.RunProgram(program)
	if err == nil {
		m.promise, _ = value.Export().(*goja.Promise)
	}
	return m.leave(err)
}

// deliver settles a call, and runs the script up to its next wait.
func (m *machine) deliver(delivery Delivery) Step {
	m.enter(delivery.Call, delivery.Time)
	text, err := json.Marshal(delivery)
	if err == nil {
		_, err = m.settle(goja.Undefined(), m.vm.ToValue(string(text)))
	}
	return m.leave(err)
}

func (m *machine) install() error {
	codec := m.vm.Get("JSON").ToObject(m.vm)
	parse, _ := goja.AssertFunction(codec.Get("parse"))
	m.stringify, _ = goja.AssertFunction(codec.Get("stringify"))
	args, err := parse(codec, m.vm.ToValue(cmp.Or(string(m.start.Args), "{}")))
	if err != nil {
		return err
	} else if goja.IsNull(args) {
		args = m.vm.NewObject()
	}
	build, err := m.vm.RunScript("muster", api)
	if err != nil {
		return err
	}
	call, _ := goja.AssertFunction(build)
	settle, err := call(goja.Undefined(), m.vm.ToValue(map[string]any{
		"site": m.site, "send": m.send, "child": m.child,
		"maxChildren": maxChildren, "maxEmits": maxEmits, "maxSteers": maxSteers, "own": m.start.Own,
	}))
	m.settle, _ = goja.AssertFunction(settle)
	return errors.Join(err, m.follow(), m.vm.Set("goal", m.start.Goal), m.vm.Set("args", args))
}

func (m *machine) site() string { return m.placeIn(m.vm.CaptureCallStack(8, nil)) }

// placeIn returns the script's innermost line in a stack.
func (m *machine) placeIn(stack []goja.StackFrame) string {
	for _, frame := range stack {
		if frame.SrcName() == m.start.File {
			return m.start.place(frame.Position().Line)
		}
	}
	return m.here()
}

func (m *machine) send(text string) {
	m.size += len(text)
	if m.size > maxStep {
		m.vm.Interrupt(fmt.Sprintf("the script handed over more than %d MiB without waiting; keep long texts in files, and name those in the tasks", maxStep>>20))
		return
	}
	var op Op
	if json.Unmarshal([]byte(text), &op) != nil || !op.isSound(m.start.Own) {
		m.vm.Interrupt("the script has changed something built in that runs depends on, such as a prototype's toJSON; leave those as they are")
		return
	}
	m.ops = append(m.ops, op)
}

func (m *machine) child(key, options string) (string, error) {
	child, ignored, err := readChild(key, []byte(options))
	if err != nil {
		text, err := json.Marshal(map[string]string{"problem": err.Error()})
		return string(text), err
	}
	for _, name := range ignored {
		if !m.warned[name] && len(m.warned) < maxWarnings {
			m.warned[name] = true
			m.warn("%s: muster lacks the option %.80s, and goes on without it", m.site(), name)
		}
	}
	text, err := json.Marshal(child)
	return string(text), err
}

func (m *machine) warn(format string, args ...any) {
	m.ops = append(m.ops, Op{Kind: Warn, Text: fmt.Sprintf(format, args...)})
}

// leave ends a step. err is what stopped the interpreter, if something did.
func (m *machine) leave(err error) Step {
	var end *End
	switch {
	case err != nil:
		end = &End{Error: m.explain(err)}
	case m.promise.State() == goja.PromiseStateRejected:
		thrown, _ := m.promise.Result().(*goja.Object)
		end = &End{Error: m.describe(m.promise.Result(), m.waitsAt), Misuse: thrown != nil && thrown.ClassName() == "Error" && slices.Contains(thrown.GetOwnPropertyNames(), "site")}
	case m.promise.State() == goja.PromiseStateFulfilled:
		end = m.returned(m.promise.Result())
		for _, failed := range m.unheeded[:min(len(m.unheeded), 10)] {
			m.warn("the script did not wait for a promise that failed: %s", m.describe(failed.promise.Result(), failed.at))
		}
	}
	step := Step{Ops: m.ops, End: end, At: m.waitsAt}
	m.ops, m.size = nil, 0
	return step
}

func (m *machine) returned(value goja.Value) *End {
	if !goja.IsString(value) {
		var err error
		if value, err = m.stringify(goja.Undefined(), value); err != nil {
			return &End{Error: m.explain(err) + " (in what the script returned, which must fit JSON)"}
		} else if goja.IsUndefined(value) {
			return &End{}
		}
	}
	if output := value.String(); len(output) <= maxOutput {
		return &End{Output: output}
	}
	return &End{Error: fmt.Sprintf("%s: the script returned more than %d MiB; return less, such as the children's runIds", m.waitsAt, maxOutput>>20)}
}

func (m *machine) explain(err error) string {
	if stopped, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return fmt.Sprintf("%s: %v", m.placeIn(stopped.Stack()), stopped.Value())
	} else if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return fmt.Sprintf("%s: the script's calls are nested more than %d deep; look for a function that calls itself without end", m.placeIn(overflow.Stack()), maxCalls)
	} else if thrown, ok := errors.AsType[*goja.Exception](err); ok {
		return m.describe(thrown.Value(), m.waitsAt)
	}
	return fmt.Sprintf("%s: %v", m.here(), err)
}

// describe tells what was thrown, and where. place serves if nothing nearer is known.
func (m *machine) describe(thrown goja.Value, place string) (description string) {
	text := "the script threw a value that cannot be shown"
	if m.thrown != nil && m.thrown.SameAs(thrown) {
		place = m.thrownAt
	}
	// A getter of the script's may throw or run into a limit, and then the text above stands.
	defer func() {
		_ = recover()
		description = fmt.Sprintf("%s: %.8000s", place, text)
	}()
	_ = m.vm.Try(func() {
		object, ok := thrown.(*goja.Object)
		if !ok {
			text = thrown.String()
		} else if object.ClassName() == "Error" {
			place, text = cmp.Or(m.placeOf(object), place), strings.TrimPrefix(object.String(), "Error: ")
		} else if shown, err := m.stringify(goja.Undefined(), object); err == nil {
			text = shown.String()
		}
	})
	return description
}

// placeOf returns the line at which an Error was made, or "".
func (m *machine) placeOf(problem *goja.Object) string {
	if site := problem.Get("site"); site != nil {
		return site.String()
	}
	if stack := problem.Get("stack"); stack != nil {
		_, frames, _ := strings.Cut(stack.String(), "\n\tat ")
		_, rest, _ := strings.Cut(frames, m.start.File+":")
		line, _, _ := strings.Cut(rest, ":")
		if number, err := strconv.Atoi(line); err == nil {
			return m.start.place(number)
		}
	}
	return ""
}
