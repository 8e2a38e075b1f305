package hosts

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"
)

// Proxy returns an HTTP proxy that connects through the gate. It decrypts nothing.
//
// It is built on the standard library, since goproxy's init would slow down every run, sandboxed or not.
func (g Gate) Proxy() *http.Server {
	silent := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {},
		// A connection that was kept would skip the gate.
		Transport:     &http.Transport{DialContext: g.Dial, DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1, ErrorLog: silent,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
	}
	return &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: silent, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			g.tunnel(w, r)
		} else {
			forward.ServeHTTP(w, r)
		}
	})}
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.As(err, new(*RefusedError)) {
		status = http.StatusForbidden
	}
	http.Error(w, err.Error(), status)
}

func (g Gate) tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := g.Dial(r.Context(), "tcp", r.Host)
	if err != nil {
		fail(w, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // That much is there.
	if _, err := io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n"); err == nil {
		_, _ = far.Write(early) // If it has gone, so has its side of the next call.
		Splice(near, far)
	}
}

// Splice copies between two connections, both ways, until each has said all.
func Splice(a, b net.Conn) {
	pour := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite() // It may have gone.
		} else {
			_, _ = to.Close(), from.Close() // That ends the other way too.
		}
	}
	back := make(chan struct{})
	go func() {
		defer close(back)
		pour(a, b)
	}()
	pour(b, a)
	<-back
}
