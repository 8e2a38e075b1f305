package agents

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

// A field that is added to Definition and left out of the pack may be a guard, which a host would then go without.
func TestEveryFieldOfAnAgentTravels(t *testing.T) {
	fields := reflect.TypeFor[Definition]()
	for i := range fields.NumField() {
		var sent parsedAgent
		field := reflect.ValueOf(&sent.Definition).Elem().Field(i)
		field = reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
		for random := rand.New(rand.NewSource(1)); field.IsZero(); {
			value, _ := quick.Value(field.Type(), random) // It fails only for a type that JSON could not hold either.
			field.Set(value)
		}
		data, err := json.Marshal(packAgent(&sent))
		var packed packedAgent
		if err == nil {
			err = json.Unmarshal(data, &packed)
		}
		if got := reflect.ValueOf(packed.agent().Definition).Field(i); err != nil || got.IsZero() {
			t.Errorf("%s is lost on the way (%v)", fields.Field(i).Name, err)
		}
	}
}
