package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

// report is all that was measured, in the shape of --json.
type report struct {
	Version string   `json:"version"`
	Cores   int      `json:"cores"`
	Results []result `json:"results"`
}

// result is one case. Its first figure is the one that Target is the upper limit of.
type result struct {
	Case    string   `json:"case"`
	Title   string   `json:"title"`
	Target  float64  `json:"target"`
	Met     bool     `json:"met"`
	Figures []figure `json:"figures"`
}

type figure struct {
	Name    string    `json:"name"`
	Unit    string    `json:"unit"`
	Median  float64   `json:"median"`
	Samples []float64 `json:"samples"`
}

// measure goes on past a case that fails, and leaves it out of the report.
func (r benchSetup) measure(ctx context.Context, chosen []benchCase) (report, error) {
	found := report{Cores: runtime.NumCPU(), Results: []result{}}
	command := exec.CommandContext(ctx, r.binary, "--version")
	command.Env = r.environment(r.scratch)
	version, err := command.Output()
	if err != nil {
		return found, fmt.Errorf("%s --version: %w", r.binary, err)
	}
	found.Version = strings.TrimSpace(string(version))

	var failures []error
	for _, c := range chosen {
		fmt.Fprintf(r.progress, "Measuring %s\n", c.name)
		figures, err := r.sample(ctx, c)
		switch {
		case err == nil:
			found.Results = append(found.Results, result{c.name, c.title, c.target, figures[0].Median <= c.target, figures})
		case ctx.Err() != nil:
			return found, context.Cause(ctx)
		default:
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return found, errors.Join(failures...)
}

func (r benchSetup) sample(ctx context.Context, c benchCase) ([]figure, error) {
	repeats := r.repeats
	if c.exact {
		repeats = 1
	}
	var figures []figure
	for range repeats {
		readings, err := c.measure(ctx, r)
		if err != nil {
			return nil, err
		}
		for i, reading := range readings {
			if i == len(figures) {
				figures = append(figures, figure{Name: reading.name, Unit: reading.unit})
			}
			figures[i].Samples = append(figures[i].Samples, reading.value)
			figures[i].Median = median(figures[i].Samples)
		}
	}
	return figures, nil
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (r report) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (r report) writeTable(w io.Writer) error {
	if len(r.Results) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s on %d cores\n\nCASE\tMEDIAN\tRANGE\tTARGET\n", r.Version, r.Cores)
	for _, result := range r.Results {
		for i, f := range result.Figures {
			name, target := "  "+f.Name, ""
			if i == 0 {
				verdict := "missed"
				if result.Met {
					verdict = "met"
				}
				name, target = result.Title, fmt.Sprintf("%g %s, %s", result.Target, f.Unit, verdict)
			}
			fmt.Fprintf(table, "%s\t%s %s\t%s to %s\t%s\n", name, rounded(f.Median), f.Unit,
				rounded(slices.Min(f.Samples)), rounded(slices.Max(f.Samples)), target)
		}
	}
	return table.Flush()
}

// rounded keeps three significant digits, and every digit before the point.
func rounded(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}
