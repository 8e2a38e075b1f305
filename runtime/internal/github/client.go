// Package github speaks to GitHub through the user's own gh, so muster never holds a token. It uses only
// "gh api" and the REST API, whose answers are the same in every version of gh and come with their headers.
//
// All text that it returns was written by others, and is untrusted.
package github

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agent-muster/muster/config"
)

const (
	// deadline bounds each call of gh.
	deadline = 2 * time.Minute
	// maxBody is how much of an answer is kept, counted from its end. Only a log comes near it.
	maxBody = 32 << 20
	// A list is read up to maxPages pages of pageSize items.
	pageSize, maxPages = 100, 20
	// exitNotSignedIn is the status that gh documents for a missing login.
	exitNotSignedIn = 4
)

// ErrNoProgram says that gh is not on PATH.
var ErrNoProgram = errors.New("gh is not installed")

// Client calls GitHub about one repository.
type Client struct {
	Repo
	env config.Env
}

// New returns the client for a repository. gh gets env, and finds its login there.
func New(env config.Env, repo Repo) Client { return Client{repo, env} }

// command prepares a call of gh that cannot prompt, and prints no colours whatever the user's settings.
func command(ctx context.Context, env config.Env, args ...string) (*exec.Cmd, error) {
	program, err := env.LookPath("gh")
	if err != nil {
		return nil, ErrNoProgram
	}
	gh := exec.CommandContext(ctx, program, args...)
	gh.Env = append(env.Without("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"), "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "NO_COLOR=1")
	gh.Dir, gh.WaitDelay = "/", time.Second
	gh.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return gh, nil
}

// response is what GitHub answered.
type response struct {
	status int
	header http.Header
	body   []byte
}

// output keeps the start of what is written to it, which holds the headers, and the last maxBody bytes or more.
type output struct{ head, tail []byte }

func (o *output) Write(data []byte) (int, error) {
	const maxHead = 64 << 10
	room := min(maxHead-len(o.head), len(data))
	o.head = append(o.head, data[:room]...)
	o.tail = append(o.tail, data[room:]...)
	if len(o.tail) > maxBody+maxBody/2 {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-maxBody:]...)
	}
	return len(data), nil
}

// parseResponse reads what "gh api --include" prints. It reports false if that is no answer.
func parseResponse(printed io.Reader) (response, bool) {
	reader := textproto.NewReader(bufio.NewReader(printed))
	line, _ := reader.ReadLine() // Without one there are no words.
	words := strings.Fields(line)
	if len(words) < 2 || !strings.HasPrefix(words[0], "HTTP/") {
		return response{}, false
	}
	status, statusErr := strconv.Atoi(words[1])
	header, headerErr := reader.ReadMIMEHeader()
	body, bodyErr := io.ReadAll(reader.R)
	return response{status, http.Header(header), body}, cmp.Or(statusErr, headerErr, bodyErr) == nil
}

// request makes one call. input, unless it is nil, goes as JSON, and never as an argument.
func (c Client) request(ctx context.Context, method, path string, input any, flags ...string) (response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("%w from %s in %v", errNoAnswer, c.Host, deadline))
	defer cancel()
	args := append([]string{"api", "--hostname", c.Host, "--include", "--method", method, path}, flags...)
	var body []byte
	if input != nil {
		var err error
		if body, err = json.Marshal(input); err != nil {
			return response{}, err
		}
		args = append(args, "--input", "-")
	}
	gh, err := command(ctx, c.env, args...)
	if err != nil {
		return response{}, err
	}
	var stdout, stderr output
	gh.Stdin, gh.Stdout, gh.Stderr = bytes.NewReader(body), &stdout, &stderr
	err = gh.Run()
	answer, answered := parseResponse(io.MultiReader(bytes.NewReader(stdout.head), bytes.NewReader(stdout.tail)))
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case answered && answer.status >= http.StatusMultipleChoices:
		return answer, c.refusal(answer, time.Now())
	case answered && err == nil:
		return answer, nil
	case gh.ProcessState == nil:
		return answer, fmt.Errorf("start gh: %w", err)
	case exited && exit.ExitCode() == exitNotSignedIn:
		return answer, &SignInError{Host: c.Host}
	default:
		said := strings.Join(strings.Fields(string(stderr.head)), " ")
		return answer, fmt.Errorf("%w from %s: %.500s", errNoAnswer, c.Host, cmp.Or(said, gh.ProcessState.String()))
	}
}

// path is that of something in the repository. The parts are escaped.
func (c Client) path(parts ...any) string {
	segments := []string{"repos", c.Owner, c.Name}
	for _, part := range parts {
		segments = append(segments, url.PathEscape(fmt.Sprint(part)))
	}
	return strings.Join(segments, "/")
}

// call makes a request, and decodes the answer.
func call[T any](ctx context.Context, c Client, method, path string, input any) (value T, err error) {
	answer, err := c.request(ctx, method, path, input)
	if err != nil {
		return value, err
	}
	return decode[T](c, answer)
}

func decode[T any](c Client, answer response) (value T, err error) {
	if err := json.Unmarshal(answer.body, &value); err != nil {
		return value, fmt.Errorf("%s gave an answer that muster cannot read: %w", c.Host, err)
	}
	return value, nil
}

// list reads every page of a list. items takes them out of a page.
func list[Page, Item any](ctx context.Context, c Client, path string, items func(Page) []Item) ([]Item, error) {
	var all []Item
	for number := 1; number <= maxPages; number++ {
		answer, err := c.request(ctx, http.MethodGet, fmt.Sprintf("%s?per_page=%d&page=%d", path, pageSize, number), nil)
		if err != nil {
			return nil, err
		}
		page, err := decode[Page](c, answer)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
		if !strings.Contains(answer.header.Get("Link"), `rel="next"`) {
			return all, nil
		}
	}
	return nil, fmt.Errorf("%s has over %d items, which is more than muster reads", path, pageSize*maxPages)
}

// whole is the items of a page that is a bare list.
func whole[Item any](page []Item) []Item { return page }
