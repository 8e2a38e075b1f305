package catalogue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// maxDownload bounds one answer. The public catalogue is under a tenth of it.
const maxDownload = 64 << 20

// Proxy picks the proxy for a request, as in http.Transport.
type Proxy = func(*http.Request) (*url.URL, error)

func newClient(proxy Proxy, checkRedirect func(*http.Request, []*http.Request) error) *http.Client {
	return &http.Client{Transport: &http.Transport{Proxy: proxy, DisableKeepAlives: true}, CheckRedirect: checkRedirect}
}

// get returns the body of a 200. Its errors hold neither the address nor the body, where a secret may be.
func get(ctx context.Context, client *http.Client, address string, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, plainError(err)
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return nil, plainError(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	if err != nil {
		return nil, plainError(err)
	}
	if len(body) > maxDownload {
		return nil, fmt.Errorf("its answer is over the limit of %d MiB", maxDownload>>20)
	}
	return body, nil
}

func plainError(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it did not answer in time")
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
