package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Pull is a pull request.
type Pull struct {
	Number                  int
	Title, Body, Head, Base string
	Draft, Closed           bool
	// MergeCommit is set once it is merged.
	MergeCommit string

	// commit is the head's. It stays as it was when the pull request is closed.
	commit                          string
	reviews, comments, lineComments []object
}

// Pulls returns them all, oldest first.
func (s *Server) Pulls() (pulls []Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pull := range s.pulls {
		pulls = append(pulls, *pull)
	}
	return pulls
}

// Edit changes a pull request, as a person does on its page.
func (s *Server) Edit(number int, change func(*Pull)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sync(s.pulls[number-1])
	change(s.pulls[number-1])
}

// Merge squashes a pull request onto its base, and deletes its branch.
func (s *Server) Merge(number int) (commit string) {
	s.Edit(number, func(pull *Pull) {
		tree := s.Git("merge-tree", "--write-tree", pull.Base, pull.commit)
		commit = s.Git("commit-tree", "-p", pull.Base, "-m", fmt.Sprintf("%s (#%d)", pull.Title, number), tree)
		s.Git("update-ref", "refs/heads/"+pull.Base, commit)
		s.Git("update-ref", "-d", "refs/heads/"+pull.Head)
		pull.Closed, pull.MergeCommit = true, commit
	})
	return commit
}

// Comment adds to the conversation of a pull request.
func (s *Server) Comment(number int, login, text string) {
	s.Edit(number, func(pull *Pull) {
		pull.comments = append(pull.comments, object{"id": s.id(), "user": user(login), "body": text})
	})
}

// LineComment is a part of a review. Line 0 is one that has changed since.
type LineComment struct {
	Path       string
	Line       int
	Code, Text string
}

// Review adds a review, whose state is "APPROVED", "CHANGES_REQUESTED", "COMMENTED", "DISMISSED" or "PENDING".
func (s *Server) Review(number int, login, state, text string, comments ...LineComment) {
	s.Edit(number, func(pull *Pull) {
		id := s.id()
		pull.reviews = append(pull.reviews, object{"id": id, "user": user(login), "state": state, "body": text, "commit_id": pull.commit})
		for _, comment := range comments {
			pull.lineComments = append(pull.lineComments, object{
				"id": s.id(), "pull_request_review_id": id, "user": user(login), "body": comment.Text,
				"path": comment.Path, "line": orNull(comment.Line), "diff_hunk": "@@ -0,0 +1 @@\n+" + comment.Code,
			})
		}
	})
}

func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// sync has an open pull request follow its branch. One whose branch is deleted is closed.
func (s *Server) sync(pull *Pull) {
	if pull.Closed {
		return
	}
	tip := s.tip(pull.Head)
	pull.commit, pull.Closed = cmp.Or(tip, pull.commit), tip == ""
}

// brief is a pull request as a list has it.
func (p *Pull) brief() object {
	fields := object{
		"number": p.Number, "html_url": fmt.Sprintf("https://%s/acme/shop/pull/%d", Host, p.Number), "state": "open", "draft": p.Draft,
		"title": p.Title, "body": orNull(p.Body), "user": user(Viewer), "merged_at": nil,
		"merge_commit_sha": cmp.Or(p.MergeCommit, strings.Repeat("e", 40)), // Before a merge, that of a trial.
		"head":             object{"ref": p.Head, "label": "acme:" + p.Head, "sha": p.commit},
		"base":             object{"ref": p.Base, "label": "acme:" + p.Base},
	}
	if p.Closed {
		fields["state"] = "closed"
	}
	if p.MergeCommit != "" {
		fields["merged_at"] = time.Now().UTC().Format(time.RFC3339)
	}
	return fields
}

func (p *Pull) whole() object {
	fields := p.brief()
	fields["merged"], fields["comments"], fields["review_comments"] = p.MergeCommit != "", len(p.comments), len(p.lineComments)
	return fields
}

// pullOf returns the pull request that a path names, or refuses the call and returns nil.
func (s *Server) pullOf(w http.ResponseWriter, r *http.Request) *Pull {
	number, _ := strconv.Atoi(r.PathValue("number"))
	if number < 1 || number > len(s.pulls) {
		refuse(w, http.StatusNotFound, "Not Found")
		return nil
	}
	s.sync(s.pulls[number-1])
	return s.pulls[number-1]
}

func (s *Server) routePulls(api *http.ServeMux) {
	onPull := func(pattern string, answer func(http.ResponseWriter, *http.Request, *Pull)) {
		api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if pull := s.pullOf(w, r); pull != nil {
				answer(w, r, pull)
			}
		})
	}
	onList := func(path string, items func(*Pull) []object) {
		onPull("GET "+repo+path, func(w http.ResponseWriter, r *http.Request, pull *Pull) {
			reply(w, http.StatusOK, page(w, r, items(pull)))
		})
	}
	api.HandleFunc("GET "+repo+"/pulls", s.listPulls)
	api.HandleFunc("POST "+repo+"/pulls", s.createPull)
	onPull("GET "+repo+"/pulls/{number}", func(w http.ResponseWriter, _ *http.Request, pull *Pull) { reply(w, http.StatusOK, pull.whole()) })
	onPull("PATCH "+repo+"/pulls/{number}", s.editPull)
	onList("/pulls/{number}/reviews", func(pull *Pull) []object { return pull.reviews })
	onList("/pulls/{number}/comments", func(pull *Pull) []object { return pull.lineComments })
}

func (s *Server) listPulls(w http.ResponseWriter, r *http.Request) {
	head, state := r.URL.Query().Get("head"), cmp.Or(r.URL.Query().Get("state"), "open")
	var found []object
	for _, pull := range slices.Backward(s.pulls) {
		s.sync(pull)
		// A head with no owner is ignored.
		if (!strings.Contains(head, ":") || head == "acme:"+pull.Head) && (state == "all" || pull.Closed == (state == "closed")) {
			found = append(found, pull.brief())
		}
	}
	reply(w, http.StatusOK, page(w, r, found))
}

type pullFields struct {
	Title, Body, Head, Base *string
	Draft                   bool
}

// take sets the fields that a request has.
func (p *Pull) take(w http.ResponseWriter, r *http.Request) (fields pullFields, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
		refuse(w, http.StatusBadRequest, "Problems parsing JSON")
		return fields, false
	}
	p.Title, p.Body, p.Base = *cmp.Or(fields.Title, &p.Title), *cmp.Or(fields.Body, &p.Body), *cmp.Or(fields.Base, &p.Base)
	return fields, true
}

// validate answers for a pull request that GitHub would refuse.
func (s *Server) validate(w http.ResponseWriter, pull *Pull) bool {
	isTwin := func(other *Pull) bool {
		return other.Number != pull.Number && !other.Closed && other.Head == pull.Head && other.Base == pull.Base
	}
	ahead, _ := s.git("rev-list", "--count", pull.Base+".."+pull.Head)
	problem := object{"resource": "PullRequest", "code": "custom"}
	switch {
	case strings.TrimSpace(pull.Title) == "":
		problem["field"], problem["code"] = "title", "missing_field"
	case utf8.RuneCountInString(pull.Title) > 256:
		problem["message"] = "title is too long (maximum is 256 characters)"
	case utf8.RuneCountInString(pull.Body) > 65536:
		problem["message"] = "body is too long (maximum is 65536 characters)"
	case s.tip(pull.Head) == "":
		problem["field"], problem["code"] = "head", "invalid"
	case s.tip(pull.Base) == "":
		problem["field"], problem["code"] = "base", "invalid"
	case slices.ContainsFunc(s.pulls, isTwin):
		problem["message"] = "A pull request already exists for acme:" + pull.Head + "."
	case ahead == "0":
		problem["message"] = "No commits between " + pull.Base + " and " + pull.Head
	default:
		return true
	}
	reply(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{problem}})
	return false
}

func (s *Server) createPull(w http.ResponseWriter, r *http.Request) {
	pull := &Pull{Number: len(s.pulls) + 1}
	fields, ok := pull.take(w, r)
	if !ok {
		return
	}
	pull.Head, pull.Draft = strings.TrimPrefix(*cmp.Or(fields.Head, new("")), "acme:"), fields.Draft
	if s.validate(w, pull) {
		s.sync(pull)
		s.pulls = append(s.pulls, pull)
		reply(w, http.StatusCreated, pull.whole())
	}
}

func (s *Server) editPull(w http.ResponseWriter, r *http.Request, pull *Pull) {
	edited := *pull
	if _, ok := edited.take(w, r); ok && s.validate(w, &edited) {
		*pull = edited
		reply(w, http.StatusOK, pull.whole())
	}
}
