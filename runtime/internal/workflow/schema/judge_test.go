package schema

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if served, err := Serve(os.Args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	} else if served {
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// branching is a schema that does twice the work at each level of a list.
func branching(keyword string) []byte {
	return fmt.Appendf(nil, `{"type": "array", %q: [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}`, keyword)
}

func lists(depth int, inside string) string {
	return strings.Repeat("[", depth) + inside + strings.Repeat("]", depth)
}

func TestJudgingAnAnswerIsBounded(t *testing.T) {
	const brief = 300 * time.Millisecond
	chain := `{"$ref": "#/$defs/0", "$defs": {`
	for i := range 5000 {
		chain += fmt.Sprintf(`"%d": {"$ref": "#/$defs/%d"},`, i, i+1)
	}
	for name, h := range map[string]hearing{
		"an answer that matches": {Schema: branching("allOf"), Answer: lists(60, ""), Compute: brief},
		"complaints that double": {Schema: branching("anyOf"), Answer: lists(60, "1"), Compute: brief},
		"the validator's stack":  {Schema: []byte(chain + `"5000": {"items": {"$ref": "#"}}}}`), Answer: lists(400, ""), Compute: maxCompute},
	} {
		if _, err := h.judge(t.Context()); !errors.Is(err, MismatchError(tooCostly)) {
			t.Errorf("%s gave %.200v", name, err)
		}
	}
}

func TestJudgeTellsTheAnswersFaultsFromOthers(t *testing.T) {
	if got, err := Judge(t.Context(), branching("allOf"), "It is "+lists(5, "")+"."); got != lists(5, "") || err != nil {
		t.Errorf("a good answer gave %q, %v", got, err)
	}
	_, err := Judge(t.Context(), branching("allOf"), lists(5, "1"))
	if mismatch, _ := errors.AsType[MismatchError](err); !strings.Contains(string(mismatch), `want "array"`) {
		t.Errorf("a bad answer gave %v", err)
	}
	_, err = Judge(t.Context(), []byte("[]"), "1")
	if _, mismatches := errors.AsType[MismatchError](err); mismatches || !strings.Contains(fmt.Sprint(err), "not a JSON object") {
		t.Errorf("a bad schema gave %v", err)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := (hearing{Schema: branching("allOf"), Answer: lists(60, ""), Compute: time.Hour}).judge(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("a judge that was called off gave %v", err)
	}
}
