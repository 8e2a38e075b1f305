package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Check is a job of GitHub Actions, or a commit status.
type Check struct {
	Name string
	// Outcome is a job's conclusion, which is empty while it runs, or a status's state.
	Outcome string
	// Log is a job's, and is taken to have expired if it is empty. For a status it is the description.
	Log      string
	IsStatus bool

	id     int64
	commit string
}

// Report sets a check on the commit that a pull request is at, in the place of an earlier one of that name.
func (s *Server) Report(number int, check Check) {
	s.Edit(number, func(pull *Pull) {
		check.id, check.commit = s.id(), pull.commit
		s.checks = slices.DeleteFunc(s.checks, func(old *Check) bool { return old.commit == check.commit && old.Name == check.Name })
		s.checks = append(s.checks, &check)
	})
}

func (s *Server) routeChecks(api *http.ServeMux) {
	api.HandleFunc("GET "+repo+"/commits/{commit}/check-runs", s.listCheckRuns)
	api.HandleFunc("GET "+repo+"/commits/{commit}/status", s.combinedStatus)
	api.HandleFunc("GET "+repo+"/actions/jobs/{job}/logs", func(w http.ResponseWriter, r *http.Request) {
		switch job := s.job(r.PathValue("job")); {
		case job == nil:
			refuse(w, http.StatusNotFound, "Not Found")
		case job.Log == "":
			refuse(w, http.StatusGone, "Gone")
		default:
			http.Redirect(w, r, fmt.Sprintf("http://%s/%d", logHost, job.id), http.StatusFound)
		}
	})
}

func (s *Server) listCheckRuns(w http.ResponseWriter, r *http.Request) {
	var runs []object
	for _, check := range s.checks {
		if check.IsStatus || check.commit != r.PathValue("commit") {
			continue
		}
		status := "completed"
		if check.Outcome == "" {
			status = "in_progress"
		}
		runs = append(runs, object{
			"id": check.id, "name": check.Name, "head_sha": check.commit, "status": status, "conclusion": orNull(check.Outcome),
			"html_url": fmt.Sprintf("https://%s/acme/shop/actions/runs/1/job/%d", Host, check.id),
			"output":   object{"title": nil, "summary": nil, "text": nil}, "app": object{"slug": "github-actions"},
		})
	}
	reply(w, http.StatusOK, object{"total_count": len(runs), "check_runs": page(w, r, runs)})
}

func (s *Server) combinedStatus(w http.ResponseWriter, r *http.Request) {
	var statuses []object
	var states []string
	for _, check := range s.checks {
		if check.IsStatus && check.commit == r.PathValue("commit") {
			states = append(states, check.Outcome)
			statuses = append(statuses, object{"id": check.id, "context": check.Name, "state": check.Outcome, "description": orNull(check.Log), "target_url": nil})
		}
	}
	state := "success"
	if slices.Contains(states, "failure") || slices.Contains(states, "error") {
		state = "failure"
	} else if len(states) == 0 || slices.Contains(states, "pending") {
		state = "pending"
	}
	reply(w, http.StatusOK, object{"state": state, "total_count": len(statuses), "statuses": page(w, r, statuses)})
}

func (s *Server) job(id string) *Check {
	for _, check := range s.checks {
		if !check.IsStatus && strconv.FormatInt(check.id, 10) == id {
			return check
		}
	}
	return nil
}

// serveLog is the store that GitHub sends a caller on to. A log begins with a byte-order mark, and each line with its time.
func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprint(w, "\ufeff")
	for line := range strings.Lines(s.job(strings.TrimPrefix(r.URL.Path, "/")).Log) {
		fmt.Fprint(w, time.Now().UTC().Format("2006-01-02T15:04:05.0000000Z "), line)
	}
}
