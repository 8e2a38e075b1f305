package flow_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-muster/muster/runtime/internal/flow"
	"github.com/agent-muster/muster/runtime/internal/launch"
)

// fill gives each field below value a random content, or leaves it zero. It fails on one that is not plain data.
func fill(t *rapid.T, value reflect.Value, field reflect.StructField) {
	if !value.CanSet() {
		t.Fatalf("the field %s is unexported, so JSON loses it", field.Name)
	}
	if value.Kind() != reflect.Struct && rapid.IntRange(0, 3).Draw(t, "zero") == 0 {
		return
	}
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes(fmt.Appendf(nil, `{"n":%d}`, rapid.Int().Draw(t, field.Name)))
	case kind == reflect.Struct:
		for i := range value.NumField() {
			fill(t, value.Field(i), value.Type().Field(i))
		}
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(t, value.Elem(), field)
	case kind == reflect.Slice:
		// An empty list differs from none, except where the field's tag says that it does not.
		least := 0
		if strings.Contains(field.Tag.Get("json"), "omitempty") {
			least = 1
		}
		size := rapid.IntRange(least, 2).Draw(t, field.Name)
		value.Set(reflect.MakeSlice(value.Type(), size, size))
		for i := range size {
			fill(t, value.Index(i), field)
		}
	case value.Type() == reflect.TypeFor[map[string]string]():
		value.Set(reflect.ValueOf(rapid.MapOfN(rapid.String(), rapid.String(), 1, 2).Draw(t, field.Name)))
	case kind == reflect.String:
		value.SetString(rapid.String().Draw(t, field.Name))
	case kind == reflect.Bool:
		value.SetBool(rapid.Bool().Draw(t, field.Name))
	case value.CanInt():
		value.SetInt(rapid.Int64().Draw(t, field.Name))
	case value.CanFloat():
		value.SetFloat(rapid.Float64Range(0, 1e9).Draw(t, field.Name))
	default:
		t.Fatalf("the field %s is a %s, which is not plain data", field.Name, kind)
	}
}

func survivesJSON[Request any](t *rapid.T) {
	var sent, received Request
	fill(t, reflect.ValueOf(&sent).Elem(), reflect.StructField{})
	data, err := json.Marshal(sent)
	if err == nil {
		err = json.Unmarshal(data, &received)
	}
	if err != nil || !reflect.DeepEqual(sent, received) {
		t.Fatalf("sent %#v\nreceived %#v\nas %s, with the error %v", sent, received, data, err)
	}
}

func TestTheRequestOfALaunchSurvivesJSON(t *testing.T) { rapid.Check(t, survivesJSON[launch.Request]) }

func TestTheRequestOfAWorkflowSurvivesJSON(t *testing.T) { rapid.Check(t, survivesJSON[flow.Request]) }
