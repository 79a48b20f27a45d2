package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
)

// client follows no redirect, which would take an event to a place that the operator did not choose.
var client = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func undelivered(format string, args ...any) *fault.Error {
	return fault.New(fault.Unavailable, "undelivered", format, args...)
}

// refusal is the fault for an answer outside 2xx. Only 410 is final.
func refusal(status int, header http.Header, now time.Time) error {
	wait, _ := retry.After(header, now)
	err := undelivered("it answered %d %s", status, http.StatusText(status)).WithRetryAfter(wait)
	if status == http.StatusGone {
		err.Kind = fault.NotFound
	}
	return err
}

func (h Hook) send(ctx context.Context, d Delivery, now time.Time) error {
	body, err := h.format.body(d.Event)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	if req.Header, err = h.headers(d.ID, now, body); err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return withoutAddress(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // so that the connection can be used again
	if resp.StatusCode/100 == 2 {
		return nil
	}
	return refusal(resp.StatusCode, resp.Header, now)
}

func (h Hook) headers(id string, now time.Time, body []byte) (http.Header, error) {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Gauntlet"}}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if h.signer == nil {
		return header, nil
	}
	signature, err := h.signer.Sign(id, now, body)
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return header, err
}

// withoutAddress keeps only the class of a failure, since its text may quote the URL or its host.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return undelivered("its host's name cannot be looked up")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return undelivered("its certificate is not trusted")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return undelivered("%v", errno)
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return undelivered("it did not answer in %s", client.Timeout)
	}
	return undelivered("it gave no HTTP answer")
}
