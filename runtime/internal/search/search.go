// Package search finds text in the transcripts of runs.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/artifacts/plain"
	"github.com/agent-muster/muster/config"
	"github.com/agent-muster/muster/runtime/internal/runner"
	"github.com/agent-muster/muster/runtime/internal/runs"
)

// The bounds of a search.
const (
	usualMatches = 100
	maxMatches   = 10_000
	maxQuery     = 1000
	// An excerpt has so many characters before the match, and after it.
	excerptBefore, excerptAfter = 30, 120
)

// Spec says what to look for, and where.
type Spec struct {
	// Text is found in any case, and any white space in it matches any other.
	Text string
	// Ref, if set, searches only that run, and Dir only the runs of that folder's project.
	Ref, Dir string
	// Limit bounds the matches, and is 100 if it is zero. PerRun, unless zero, bounds those of each run.
	Limit, PerRun int
}

// Match is an event whose text holds what was looked for.
type Match struct {
	Run string `json:"run"`
	// Label is the run's name, or its id.
	Label string    `json:"label"`
	Seq   int64     `json:"seq"`
	Time  time.Time `json:"time"`
	// Offset is where EventsAfter gives a page that holds the event.
	Offset int64 `json:"offset"`
	// Kind is "task", "message", "answer", "thinking", "tool", "request", "reply", "notice" or "error".
	Kind string `json:"kind"`
	// Excerpt is one line around the match, safe to show.
	Excerpt string `json:"excerpt"`
}

// Result has the matches of the newest run first, and those of one run in their order.
type Result struct {
	Matches []Match `json:"matches"`
	// More reports that a limit left some out.
	More bool `json:"more"`
	// Warnings tell of the runs that could not be read.
	Warnings []string `json:"warnings,omitempty"`
	// Skipped has the ids of the runs whose logs are only on other machines.
	Skipped []string `json:"skipped,omitempty"`
}

// Searcher searches the runs of one fleet.
type Searcher struct {
	site runner.Site
	runs *runs.Set
}

// New returns the searcher of these runs.
func New(site runner.Site, set *runs.Set) *Searcher { return &Searcher{site: site, runs: set} }

// Search looks through the transcripts as they are shown, so it never finds a masked credential.
func (s *Searcher) Search(ctx context.Context, spec Spec) (Result, error) {
	wanted, err := newQuery(spec.Text)
	if err != nil {
		return Result{}, err
	} else if spec.Limit < 0 || spec.Limit > maxMatches || spec.PerRun < 0 {
		return Result{}, fmt.Errorf("a search gives from 1 to %d matches; for more, narrow it to a run or a project", maxMatches)
	}
	found, err := s.searched(spec)
	if err != nil {
		return Result{}, err
	}
	result, limit := Result{Matches: []Match{}}, cmp.Or(spec.Limit, usualMatches)
	for _, run := range slices.Backward(found) {
		if result.More && len(result.Matches) == limit {
			break
		}
		room := min(limit-len(result.Matches), cmp.Or(spec.PerRun, limit))
		matches, err := s.searchRun(ctx, run, wanted, room+1)
		switch {
		case ctx.Err() != nil:
			return Result{}, ctx.Err()
		case errors.Is(err, runs.ErrLogElsewhere):
			result.Skipped = append(result.Skipped, run.ID)
		case err != nil && s.exists(run.ID):
			result.Warnings = append(result.Warnings, fmt.Sprintf("run %s was not searched to its end: %v", run.ID, err))
		}
		result.More = result.More || len(matches) > room
		result.Matches = append(result.Matches, matches[:min(room, len(matches))]...)
	}
	return result, nil
}

func (s *Searcher) exists(id string) bool {
	_, err := s.runs.Load(id)
	return !errors.Is(err, artifacts.ErrNoRun)
}

// searched lists the runs that a search covers, oldest first.
func (s *Searcher) searched(spec Spec) ([]artifacts.Run, error) {
	if spec.Ref != "" {
		run, err := s.runs.Get(spec.Ref)
		return []artifacts.Run{run}, err
	}
	found, err := s.runs.Briefs()
	if err == nil && spec.Dir != "" {
		var dir string
		dir, err = s.site.AbsFolder(spec.Dir)
		project := config.ProjectRoot(dir)
		found = slices.DeleteFunc(found, func(run artifacts.Run) bool { return !runs.Within(project, run.Cwd) })
	}
	slices.SortStableFunc(found, artifacts.CompareAge)
	return found, err
}

func (s *Searcher) searchRun(ctx context.Context, run artifacts.Run, wanted query, most int) (matches []Match, err error) {
	// A message is in each of its receipts, and stands at the last.
	messages := map[string]int64{}
	consider := func(event artifacts.Event, offset int64) bool {
		for _, passage := range passagesOf(event, run) {
			excerpt, found := wanted.excerpt(passage.text)
			if !found {
				continue
			}
			if receipt := event.Receipt; receipt != nil {
				matches = slices.DeleteFunc(matches, func(match Match) bool { return match.Seq == messages[receipt.ID] })
				messages[receipt.ID] = event.Seq
			}
			matches = append(matches, Match{
				Run: run.ID, Label: run.Label(), Seq: event.Seq, Time: event.Time, Offset: offset, Kind: passage.kind, Excerpt: excerpt,
			})
			break
		}
		return len(matches) < most
	}
	err = s.runs.Scan(ctx, run, wanted.clue, consider)
	return matches, err
}

// query is a text to look for, in lower case.
type query struct {
	text string
	// clue is its longest piece that JSON writes as it is.
	clue []byte
}

func newQuery(text string) (query, error) {
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 0 {
		return query{}, errors.New("the text to search for is empty; give a word or a phrase")
	} else if utf8.RuneCountInString(text) > maxQuery {
		return query{}, fmt.Errorf("the text to search for is longer than %d characters; give a part of it", maxQuery)
	}
	q := query{text: strings.Join(words, " ")}
	escaped := func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"\\<>&\ufffd", r) }
	for piece := range strings.FieldsFuncSeq(q.text, escaped) {
		if len(piece) > len(q.clue) {
			q.clue = []byte(piece)
		}
	}
	return q, nil
}

// excerpt masks the whole text before it cuts, or half a credential would get through.
func (q query) excerpt(text string) (excerpt string, found bool) {
	if !strings.Contains(strings.ToLower(text), string(q.clue)) {
		return "", false
	}
	line := strings.Join(strings.Fields(plain.Text(text)), " ")
	before, _, found := strings.Cut(strings.ToLower(line), q.text)
	if !found {
		return "", false
	}
	// Lower case has as many characters, but not always as many bytes.
	runes, at := []rune(line), utf8.RuneCountInString(before)
	from, to := max(0, at-excerptBefore), min(len(runes), at+utf8.RuneCountInString(q.text)+excerptAfter)
	excerpt = string(runes[from:to])
	if from > 0 {
		excerpt = "…" + excerpt
	}
	if to < len(runes) {
		excerpt += "…"
	}
	return excerpt, true
}

// passage is a text that a transcript shows.
type passage struct{ kind, text string }

func passagesOf(event artifacts.Event, run artifacts.Run) []passage {
	switch {
	case event.Launch != nil && event.Launch.ForkOf == "" && event.Launch.AdoptedFrom == "":
		return []passage{{"task", event.Launch.Task}}
	case event.Receipt != nil && event.Receipt.Message != nil:
		if event.Receipt.ID != artifacts.TaskID {
			return []passage{{"message", event.Receipt.Message.Text}}
		} else if event.Inherited {
			return []passage{{"task", event.Receipt.Message.Text}}
		}
	case event.Assistant != nil:
		passages := []passage{{"answer", event.Assistant.Text()}}
		for _, part := range event.Assistant.Parts {
			if part.Thinking {
				passages = append(passages, passage{"thinking", part.Text})
			}
		}
		return passages
	case event.ToolStart != nil:
		return []passage{{"tool", event.ToolStart.Name + " " + event.ToolStart.Subject}}
	case event.ToolEnd != nil:
		return []passage{{"tool", event.ToolEnd.Output}, {"tool", event.ToolEnd.Diff}}
	case event.Request != nil:
		return []passage{{"request", event.Request.Message + "\n" + strings.Join(event.Request.Options, "\n")}}
	case event.Answer != nil:
		return []passage{{"reply", event.Answer.Text}}
	case event.Notice != nil:
		return []passage{{"notice", event.Notice.Text}}
	case event.State != nil && event.State.Error != nil:
		return []passage{{"error", event.State.Error.Message}}
	case event.State != nil && run.Driver == artifacts.DriverWorkflow:
		return []passage{{"answer", event.State.Output}} // An agent's answer is its last reply.
	}
	return nil
}
