// Package localserver asks a model server on this machine or a private network about itself.
package localserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The bounds on asking a server.
const (
	timeout   = 15 * time.Second
	maxAnswer = 8 << 20
	maxModels = 500
)

var errNotLocal = errors.New("it is not on this machine or a private network; add it under providers in config.yaml")

// Address completes what people type, such as localhost:11434.
func Address(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	address, err := url.Parse(typed)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "" {
		return "", errors.New("the server must be a plain URL such as http://127.0.0.1:11434/v1, with its key in --key-env")
	}
	address.Path = cmp.Or(strings.TrimRight(address.Path, "/"), "/v1")
	return address.String(), nil
}

// Model is an entry of a server's list. Servers differ in what they call its window.
type Model struct {
	ID            string `json:"id"`
	OwnedBy       string `json:"owned_by"`
	ContextLength int64  `json:"context_length"`
	MaxModelLen   int64  `json:"max_model_len"`
}

// Window is in tokens, and 0 if the server does not give it.
func (m Model) Window() int64 { return max(m.ContextLength, m.MaxModelLen, 0) }

// Models returns the models of an OpenAI-compatible server that can converse.
func Models(ctx context.Context, address, key string) ([]Model, error) {
	var list struct {
		Data []Model `json:"data"`
	}
	if err := getJSON(ctx, address+"/models", key, &list); err != nil {
		return nil, err
	}
	models := slices.DeleteFunc(list.Data, func(model Model) bool {
		return model.ID == "" || strings.Contains(strings.ToLower(model.ID), "embed") // An embedding model cannot converse.
	})
	switch {
	case len(models) == 0:
		return nil, errors.New("it has no model to converse with; load one into it first")
	case len(models) > maxModels:
		return nil, fmt.Errorf("it has more than the limit of %d models; add it under providers in config.yaml, with no list", maxModels)
	}
	return models, nil
}

// getJSON goes straight to the server, through no proxy and no redirect, and only if it is local.
func getJSON(ctx context.Context, address, key string, into any) error {
	dialer := net.Dialer{Control: func(_, target string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(target); err != nil || !to.Addr().IsLoopback() && !to.Addr().IsPrivate() {
			return errNotLocal
		}
		return nil
	}}
	client := http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client.Do(request)
	if errors.Is(err, errNotLocal) {
		return errNotLocal
	} else if err != nil {
		return fmt.Errorf("%w; check that it is running", errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("it answered %s; name the variable that holds its key with --key-env", response.Status)
	case status != http.StatusOK:
		return fmt.Errorf("it answered %s; check the URL, which usually ends in /v1", response.Status)
	case json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(into) != nil:
		return errors.New("its answer is not a list of models; check that it is an OpenAI-compatible server")
	}
	return nil
}
