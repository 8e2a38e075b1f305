package lodging

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"
)

// placeholder is what a CLI has for a key.
const placeholder = "muster-placeholder"

// relay passes a CLI's calls on to the servers of its models, each under a path of its own.
type relay struct {
	address string
	routes  []route
}

type route struct {
	server *url.URL
	key    string
}

// route returns the address that stands for a server inside. key is empty for a server that needs none.
func (r *relay) route(server, key string) (string, error) {
	parsed, err := url.Parse(strings.TrimSuffix(server, "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		shown := server[strings.LastIndexByte(server, '@')+1:] // A password may stand before the @.
		return "", fmt.Errorf("the address of a model's server, %.40q…, is no http or https URL; correct it in the CLI's settings", shown)
	}
	r.routes = append(r.routes, route{parsed, strings.TrimSpace(key)})
	return fmt.Sprintf("http://%s/%d", r.address, len(r.routes)), nil
}

// keys returns those that are long enough to be told from other text.
func (r *relay) keys() (keys []string) {
	const shortest = 12
	for _, route := range r.routes {
		if len(route.key) >= shortest {
			keys = append(keys, route.key)
		}
	}
	return keys
}

func (r *relay) serve(listener net.Listener) (stop func()) {
	silent, routes := log.New(io.Discard, "", 0), http.NewServeMux()
	for at, route := range r.routes {
		prefix := fmt.Sprint("/", at+1)
		routes.Handle(prefix+"/", http.StripPrefix(prefix, &httputil.ReverseProxy{
			Rewrite: route.rewrite, FlushInterval: -1, ErrorLog: silent,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, err.Error(), http.StatusBadGateway)
			},
		}))
	}
	server, served := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: silent}, make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(listener) // It ends with stop.
	}()
	return func() {
		_ = server.Close() // Its client has gone.
		<-served
	}
}

// rewrite puts the key only in the headers that carry one, since a server may repeat any other in an error.
func (r route) rewrite(request *httputil.ProxyRequest) {
	request.SetURL(r.server)
	if request.In.Method == http.MethodTrace { // Its answer is the request itself.
		return
	}
	for name, prefix := range map[string]string{"Authorization": "Bearer ", "X-Api-Key": "", "X-Goog-Api-Key": "", "Api-Key": ""} {
		if r.key != "" && slices.ContainsFunc(request.Out.Header.Values(name), func(value string) bool { return strings.Contains(value, placeholder) }) {
			request.Out.Header.Set(name, prefix+r.key)
		}
	}
}
