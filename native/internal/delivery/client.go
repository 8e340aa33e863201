package delivery

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpu-waste/native/internal/report"
)

const (
	requestTimeout = 30 * time.Second
	// This outlasts the slowest pace, and ends before the server closes the connection.
	idleTimeout     = 70 * time.Second
	jsonType        = "application/json"
	maxAnswerBytes  = 64 << 10
	maxMessageBytes = 300
	reportsPath     = "/v1/reports"
	tasksPath       = "/v1/tasks/"
)

// Client posts bodies to one server.
type Client struct {
	server *url.URL
	sender report.Sender
	token  Token
	http   *http.Client
	// takeTask is nil unless tasks are accepted.
	takeTask func(report.Task)
	terms    terms
}

// NewClient trusts the certificates in caFile, if given, as well as the system's.
func NewClient(server, caFile string, token Token, sender report.Sender) (*Client, error) {
	address, err := url.Parse(server)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || address.User != nil {
		return nil, errors.New("--server must be an address such as https://gpu-waste.example.org:8080, with no user or password")
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), reportsPath)
	if _, err := token.read(); err != nil {
		return nil, err
	}
	sender.Accepts = []string{acceptsPace, acceptsCompact}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: idleTimeout}
	if caFile != "" {
		roots, err := readRoots(caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &Client{server: address, sender: sender, token: token, http: &http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// A redirect turns the POST into a GET, whose 200 would pass for "stored".
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func readRoots(caFile string) (*x509.CertPool, error) {
	pem, err := readSmallText(caFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read --ca-file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("%s holds no certificate; give --ca-file a PEM file, with lines like -----BEGIN CERTIFICATE-----", caFile)
	}
	return roots, nil
}

// refusal is an answer other than 2xx.
type refusal struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	mend := ""
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		mend = "; set " + tokenVariable + " or " + tokenVariable + "_FILE to the server's agent token"
	case r.status == http.StatusNotFound || r.status/100 == 3:
		mend = "; give --server the service's own address"
	}
	return fmt.Sprintf("the server answered %d %q%s", r.status, r.message, mend)
}

// Post sends one body. With no reports, it only tries the address and the token.
func (c *Client) Post(ctx context.Context, reports ...json.RawMessage) error {
	answer, err := c.postReports(ctx, reports)
	if err != nil {
		return err
	}
	c.terms.read(answer)
	if c.takeTask != nil {
		for _, task := range report.TasksIn(answer) {
			c.takeTask(task)
		}
	}
	return nil
}

// IsPaced says whether the server has set times for the posts.
func (c *Client) IsPaced() bool {
	_, isSet := c.terms.currentPace()
	return isSet
}

// A replica of an older release may take the next post, so what it refuses as a compact body is sent again as JSON.
func (c *Client) postReports(ctx context.Context, reports []json.RawMessage) ([]byte, error) {
	if len(reports) > 0 && c.terms.allowsCompact(time.Now()) {
		answer, err := c.post(ctx, reportsPath, report.CompactType, c.sender.CompactBody(time.Now(), reports...))
		if !isAboutTheBody(err) {
			return answer, err
		}
		c.terms.noteCompactRefused(time.Now())
	}
	return c.post(ctx, reportsPath, jsonType, c.sender.Body(time.Now(), reports...))
}

func isAboutTheBody(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType}, refused.status)
}

func (c *Client) post(ctx context.Context, path, contentType string, body []byte) (answer []byte, err error) {
	token, err := c.token.read()
	if err != nil {
		return nil, err
	}
	address := c.server.JoinPath(path).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "gpu-waste-agent")
	// This lets net/http send again when the server has just closed a kept connection. The server ignores repeats.
	request.Header["Idempotency-Key"] = nil
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, explain(address, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode/100 == 2 {
		return answer, nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return nil, &refusal{response.StatusCode, messageIn(answer), time.Duration(seconds) * time.Second}
}

func explain(address string, err error) error {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return fmt.Errorf("the certificate of %s is from an unknown authority; name your CA with --ca-file", address)
	}
	if os.IsTimeout(err) {
		return fmt.Errorf("%s did not answer in time", address)
	}
	return fmt.Errorf("cannot reach %s: %w", address, err)
}

func messageIn(answer []byte) string {
	var parsed struct{ Error string }
	if json.Unmarshal(answer, &parsed) == nil && parsed.Error != "" {
		answer = []byte(parsed.Error)
	}
	return strings.TrimSpace(string(answer[:min(len(answer), maxMessageBytes)]))
}
