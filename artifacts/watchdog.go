package artifacts

import (
	"slices"
	"strings"
	"unicode"
)

// keptFindings is how many findings a run holds. The log has the rest.
const keptFindings = 50

// Watchdog is what a launch decided about the second model that checks the run's work.
type Watchdog struct {
	Driver   string `json:"driver"`
	Model    string `json:"model,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	// Every is how many tool calls lie between two reviews of work under way. With 0, only an answer is reviewed.
	Every int `json:"every,omitempty"`
}

// Importance says who hears of a finding: a high one goes to the agent, and the others only show.
type Importance string

// The levels of importance.
const (
	ImportanceLow    Importance = "low"
	ImportanceMedium Importance = "medium"
	ImportanceHigh   Importance = "high"
)

// Finding is a fault that the watchdog sees in a run's work.
type Finding struct {
	Importance Importance `json:"importance"`
	Summary    string     `json:"summary"`
	Evidence   string     `json:"evidence"`
	// Open is set while the latest review has it.
	Open bool `json:"open"`
	// Times counts how often it was raised as high, since the run last ended.
	Times int `json:"times,omitempty"`
}

// IsSameAs compares the summaries by their words alone, since a model seldom repeats case and punctuation.
func (f Finding) IsSameAs(other Finding) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) })
	}
	return slices.Equal(words(f.Summary), words(other.Summary))
}

// Review is the event of one look by the watchdog.
type Review struct {
	Findings []Finding `json:"findings,omitempty"`
	// Failed says why the review could not be made.
	Failed string `json:"failed,omitempty"`
	// Final marks the review of an answer, as against one of work under way.
	Final bool `json:"final,omitempty"`
	// Work and Claims are digests of what was read: the task with the changes, and the calls with the answer.
	Work   string `json:"work,omitempty"`
	Claims string `json:"claims,omitempty"`
}

// Verdict is what the watchdog has made of a run so far.
type Verdict string

// The verdicts. A run with no watchdog has none.
const (
	VerdictPending    Verdict = "pending"    // the answer has not been reviewed yet
	VerdictClean      Verdict = "clean"      // the answer was reviewed, and nothing was found
	VerdictFindings   Verdict = "findings"   // the latest review has findings
	VerdictUnreviewed Verdict = "unreviewed" // the latest review could not be made
)

// Watch is how a run stands with its watchdog.
type Watch struct {
	Verdict Verdict `json:"verdict"`
	// Reason says why the run is unreviewed.
	Reason string `json:"reason,omitempty"`
}

// OpenFindings returns those of the latest review, the most important first.
func (r Run) OpenFindings() []Finding {
	var open []Finding
	for _, level := range []Importance{ImportanceHigh, ImportanceMedium, ImportanceLow} {
		for _, finding := range r.Findings {
			if finding.Open && finding.Importance == level {
				open = append(open, finding)
			}
		}
	}
	return open
}

func (s *Status) applyReview(review Review) {
	run := &s.Run
	if review.Failed != "" {
		run.Watchdog = Watch{Verdict: VerdictUnreviewed, Reason: firstLine(review.Failed)}
		return
	}
	findings := append([]Finding{}, run.Findings...)
	for i := range findings {
		findings[i].Open = false
	}
	for _, raised := range review.Findings {
		raised.Open, raised.Times = true, 0
		if at := slices.IndexFunc(findings, raised.IsSameAs); at >= 0 {
			raised.Times = findings[at].Times
			findings = slices.Delete(findings, at, at+1)
		}
		if raised.Importance == ImportanceHigh {
			raised.Times++
		}
		findings = append(findings, raised)
	}
	run.Findings = latest(findings, keptFindings)
	switch {
	case len(review.Findings) > 0:
		run.Watchdog = Watch{Verdict: VerdictFindings}
	case review.Final:
		run.Watchdog = Watch{Verdict: VerdictClean}
	default:
		run.Watchdog = Watch{Verdict: VerdictPending}
	}
}

// rewatch is for a run that goes on after it had ended. It has its rounds anew, and its work may change.
func (r *Run) rewatch() {
	if r.Watchdog.Verdict == VerdictClean {
		r.Watchdog.Verdict = VerdictPending
	}
	r.Findings = slices.Clone(r.Findings)
	for i := range r.Findings {
		r.Findings[i].Times = 0
	}
}

// briefFindings keeps what a row shows of the findings.
func (r Run) briefFindings() []Finding {
	if r.Findings == nil {
		return nil
	}
	brief := []Finding{}
	for _, finding := range r.OpenFindings() {
		finding.Summary, finding.Evidence = clip(finding.Summary, maxLine), ""
		brief = append(brief, finding)
	}
	return brief
}
