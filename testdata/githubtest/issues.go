package githubtest

import (
	"fmt"
	"net/http"
	"strconv"
)

// Issue is an issue. GitHub numbers those and the pull requests together, so give it a number that no pull request gets.
type Issue struct {
	Number              int
	Author, Title, Body string
	Closed              bool
	Comments            []Comment
}

// Comment is a remark on an issue.
type Comment struct{ Login, Text string }

// Open adds an issue.
func (s *Server) Open(issue Issue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.issues[strconv.Itoa(issue.Number)] = issue
}

func (s *Server) routeIssues(api *http.ServeMux) {
	api.HandleFunc("GET "+repo+"/issues/{number}", func(w http.ResponseWriter, r *http.Request) {
		if issue, ok := s.issues[r.PathValue("number")]; ok {
			reply(w, http.StatusOK, issue.whole())
		} else if pull := s.pullOf(w, r); pull != nil {
			reply(w, http.StatusOK, object{"number": pull.Number, "title": pull.Title, "pull_request": object{"merged_at": nil}})
		}
	})
	api.HandleFunc("GET "+repo+"/issues/{number}/comments", func(w http.ResponseWriter, r *http.Request) {
		if issue, ok := s.issues[r.PathValue("number")]; ok {
			var comments []object
			for at, comment := range issue.Comments {
				comments = append(comments, object{"id": at + 1, "user": user(comment.Login), "body": comment.Text})
			}
			reply(w, http.StatusOK, page(w, r, comments))
		} else if pull := s.pullOf(w, r); pull != nil {
			reply(w, http.StatusOK, page(w, r, pull.comments))
		}
	})
}

func (i Issue) whole() object {
	fields := object{
		"number": i.Number, "html_url": fmt.Sprintf("https://%s/acme/shop/issues/%d", Host, i.Number),
		"title": i.Title, "body": nil, "user": user(i.Author), "state": "open", "comments": len(i.Comments),
	}
	if i.Body != "" {
		fields["body"] = i.Body
	}
	if i.Closed {
		fields["state"] = "closed"
	}
	return fields
}
