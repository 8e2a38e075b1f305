package conformance

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"

	"github.com/agent-muster/muster/agents/drivers/drivertest"
)

// gateway stands between a CLI and the scripted model, and refuses WebSockets as many proxies do.
type gateway struct {
	target string
	// edit, if it is set, may change or delay each line of a reply. It is called for one line at a time.
	edit func(line string) string
	mu   sync.Mutex
}

// useGateway points the CLIs at a gateway, and returns its address. It rewrites their settings.
func (w *world) useGateway(edit func(line string) string) string {
	server := httptest.NewServer(&gateway{target: w.model.URL(), edit: edit})
	w.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	w.env = must(drivertest.Home(w.home, server.URL))(w).With("MUSTER_HOME", filepath.Join(w.home, "muster"))
	w.reopen()
	return server.URL
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "" {
		http.Error(w, "WebSockets are not allowed", http.StatusForbidden)
		return
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, g.target+r.URL.Path, r.Body)
	if err != nil {
		panic(err)
	}
	request.Header = r.Header
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer response.Body.Close()
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	w.WriteHeader(response.StatusCode)
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		// A CLI that has hung up needs no more.
		_, _ = io.WriteString(w, g.edited(lines.Text())+"\n")
		_ = http.NewResponseController(w).Flush()
	}
	if lines.Err() != nil {
		panic(http.ErrAbortHandler)
	}
}

func (g *gateway) edited(line string) string {
	if g.edit == nil {
		return line
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.edit(line)
}
