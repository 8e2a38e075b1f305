package catalogue

import (
	"slices"
	"testing"
	"time"
)

// wantItStored checks that a table that muster has made can be read from its file again.
func wantItStored(t *testing.T, table Table) {
	t.Helper()
	again, err := ParseTable(table.Text())
	if err != nil || !slices.Equal(again.names, table.names) {
		t.Fatalf("the models %q read back as %q (%v)", table.names, again.names, err)
	}
	for _, name := range table.names {
		if _, found := again.Find(name); !found {
			t.Errorf("%q is lost", name)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(`{"format":1,"models":2}` + "\na/b-20250101\t{\"context\":8,\"levels\":\"off low\"}\r\na/c\t{\"context\":-1}\n")
	f.Fuzz(func(t *testing.T, text string) {
		if table, err := ParseTable(text); err == nil {
			wantItStored(t, table.Keeping(table))
		}
	})
}

func FuzzPublicCatalogue(f *testing.F) {
	f.Add([]byte(`{"openai":{"models":{"a":{"tool_call":true,"limit":{"context":9,"output":9},"reasoning_options":[{"type":"effort","values":["low"]}],` +
		`"cost":{"input":1,"output":2,"tiers":[{"input":2,"tier":{"size":5}}]}}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := ParsePublic(data, time.Time{}); err == nil {
			wantItStored(t, table)
		}
	})
}

func FuzzAProvidersList(f *testing.F) {
	f.Add([]byte(`{"data":[{"id":"a","context_length":9,"pricing":{"prompt":"0.1","completion":"NaN"}},{"id":"b ","pricing":{"prompt":"0.1","completion":"0"}}],"has_more":true}`))
	f.Add([]byte(`{"models":[{"name":"models/a","inputTokenLimit":9,"supportedGenerationMethods":["generateContent"]}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, parse := range []func([]byte) (page, error){parseDataPage, parseGeminiPage} {
			listed, _ := parse(body) // What is no list has no models.
			var table Table
			table.addListed("local", listed.models)
			wantItStored(t, table)
		}
	})
}
