package config

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Proxy chooses the proxy for a request by the usual variables in e, where net/http would read the process's own.
func (e Env) Proxy() func(*http.Request) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(e.Get(name), e.Get(strings.ToLower(name))) }
	settings := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	choose := settings.ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return choose(request.URL) }
}
