package catalogue

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// format is the version of the files that this package writes.
const format = 1

// The bounds on what a catalogue or a provider may say of a model.
const (
	maxName = 256
	// MaxTiers is how many long-context tiers a price may have.
	MaxTiers = 4
)

// Entry is what is known of a model. A zero field is unknown.
type Entry struct {
	Context   int64 `json:"context,omitempty"`
	MaxOutput int64 `json:"max_output,omitempty"`
	Thinks    bool  `json:"thinks,omitempty"`
	Sees      bool  `json:"sees,omitempty"`
	// Levels holds the thinking levels that the model takes, with spaces between.
	Levels string `json:"levels,omitempty"`
	// Prices holds the usual rates, and then those for long prompts.
	Prices []Rates `json:"prices,omitempty"`
}

// Rates are dollars per million tokens, for a prompt of more than Above tokens.
type Rates struct {
	Above      int64   `json:"above,omitempty"`
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
}

func (e Entry) valid() bool {
	for _, rates := range e.Prices {
		if rates.Above < 0 || min(rates.Input, rates.Output, rates.CacheRead, rates.CacheWrite) < 0 {
			return false
		}
	}
	return e.Context >= 0 && e.MaxOutput >= 0 && len(e.Prices) <= 1+MaxTiers
}

func validID(id string) bool {
	return id != "" && len(id) <= maxName && !strings.ContainsFunc(id, unicode.IsControl)
}

// Table is a list of models by provider/id. Its text is a header in JSON, and then a line for each
// model: its name, a tab and its Entry in JSON. Only the line that is asked for is decoded, since
// every launch looks up a model.
type Table struct {
	// Date is when its facts were gathered.
	Date    time.Time
	names   []string
	entries map[string]string
}

type header struct {
	Format int       `json:"format"`
	Date   time.Time `json:"date"`
	Models int       `json:"models"`
}

// ParseTable reads the text of a table.
func ParseTable(text string) (Table, error) {
	first, rest, _ := strings.Cut(text, "\n")
	var head header
	if json.Unmarshal([]byte(first), &head) != nil {
		return Table{}, errors.New("it is not a table of models")
	}
	if head.Format != format {
		return Table{}, fmt.Errorf("it has format %d, and this muster reads format %d", head.Format, format)
	}
	table := Table{Date: head.Date, entries: make(map[string]string, strings.Count(rest, "\n"))}
	for line := range strings.Lines(rest) {
		name, entry, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if strings.HasSuffix(entry, "}") {
			table.addText(name, entry)
		}
	}
	if len(table.names) != head.Models {
		return Table{}, fmt.Errorf("it has %d of its %d models", len(table.names), head.Models)
	}
	return table, nil
}

// Text is the inverse of ParseTable.
func (t Table) Text() string {
	var text strings.Builder
	text.WriteString(encode(header{Format: format, Date: t.Date, Models: len(t.names)}) + "\n")
	for _, name := range t.names {
		text.WriteString(name + "\t" + t.entries[name] + "\n")
	}
	return text.String()
}

func encode(value any) string {
	data, _ := json.Marshal(value) // A header and a valid Entry hold nothing that JSON cannot.
	return string(data)
}

func (t *Table) add(name string, entry Entry) { t.addText(name, encode(entry)) }

// addText keeps the first entry of a name.
func (t *Table) addText(name, entry string) {
	if t.entries == nil {
		t.entries = map[string]string{}
	}
	if t.entries[name] == "" {
		t.names = append(t.names, name)
		t.entries[name] = entry
	}
}

func (t Table) entry(name string) (Entry, bool) {
	text, listed := t.entries[name]
	var entry Entry
	if !listed || json.Unmarshal([]byte(text), &entry) != nil || !entry.valid() {
		return Entry{}, false
	}
	return entry, true
}

// Find returns the model provider/id. It also takes an id without its date, as the providers do.
func (t Table) Find(name string) (Entry, bool) {
	if entry, ok := t.entry(name); ok {
		return entry, true
	}
	for _, listed := range t.names {
		date, ok := strings.CutPrefix(listed, name)
		if ok && len(date) == len("-20060102") && strings.TrimRight(date, "0123456789") == "-" {
			return t.entry(listed)
		}
	}
	return Entry{}, false
}

// IDs lists a provider's models.
func (t Table) IDs(provider string) []string {
	var ids []string
	for _, name := range t.names {
		if owner, id, _ := strings.Cut(name, "/"); owner == provider {
			ids = append(ids, id)
		}
	}
	return ids
}

// Keeping returns t followed by the models that only older has, since a stored run may be on one.
func (t Table) Keeping(older Table) Table {
	merged := Table{Date: t.Date}
	for _, name := range t.names {
		entry, _ := t.entry(name)
		before, _ := older.entry(name)
		merged.add(name, entry.over(before))
	}
	for _, name := range older.names {
		if entry, ok := older.entry(name); ok {
			merged.add(name, entry)
		}
	}
	return merged
}

// over fills in what e leaves unknown from an older entry of the same model.
func (e Entry) over(older Entry) Entry {
	if e.Context == 0 {
		e.Context = older.Context
	}
	if e.MaxOutput == 0 {
		e.MaxOutput = older.MaxOutput
	}
	if e.Prices == nil {
		e.Prices = older.Prices
	}
	switch {
	case e.Levels == "":
		e.Levels = older.Levels
	case strings.HasPrefix(older.Levels, "off ") && !strings.HasPrefix(e.Levels, "off"):
		// The public catalogue often does not say that a model's thinking can be turned off.
		e.Levels = "off " + e.Levels
	}
	return e
}
