package blob

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"

	"github.com/minio/minio-go/v7"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/retry"
	"gauntlet/internal/platform/watchdog"
)

const (
	codeNoBucket    fault.Code = "bucket_not_found"
	codeChanged     fault.Code = "model_changed"
	codeUnavailable fault.Code = "store_unavailable"
	codeDenied      fault.Code = "store_denied"
	codeRefused     fault.Code = "store_refused"

	tries = 4
)

// call runs a request about the named object, or about the folder if name is empty. It retries a brief failure,
// and returns a lasting one as a fault. A silence has lasted long enough already.
func (f *Folder) call(ctx context.Context, verb, name string, request func() error) error {
	if f.misnamed != nil {
		return f.misnamed
	}
	return retry.Do(ctx, retry.Policy{Backoff: retry.Backoff{First: f.limits.backoff}, Tries: tries, Retryable: isTransient}, func() error {
		err := request()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil || ours(err) {
			return err
		}
		return f.explain(verb+" "+strings.TrimSuffix(f.URL()+"/"+name, "/"), err).WithCause(err)
	})
}

// ours reports whether err came from this package or from the local disk, and not from a request.
func ours(err error) bool {
	_, isFault := errors.AsType[*fault.Error](err)
	_, isDisk := errors.AsType[*fs.PathError](err)
	_, isRole := errors.AsType[roleError](err)
	return isFault || isDisk && !isRole
}

// answer returns the store's refusal in err's chain, or the zero value.
func answer(err error) minio.ErrorResponse {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	return response
}

func status(err error) int { return answer(err).StatusCode }

var regionName = regexp.MustCompile(`^[a-z][a-z0-9-]{1,30}$`)

// explain quotes the store's code but never its message, which may repeat the request with its token.
func (f *Folder) explain(action string, err error) *fault.Error {
	cannot := func(kind fault.Kind, code fault.Code, cause, hint string) *fault.Error {
		return fault.New(kind, code, "cannot %s at %s: %s", action, f.endpoint, cause).WithHint("%s", hint)
	}
	if _, ok := errors.AsType[roleError](err); ok {
		return cannot(fault.Unavailable, codeUnavailable, "the cloud role gave no credentials",
			"check that this machine or pod has a role, or give an access key and a secret key")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cannot(fault.Blocked, codeRefused, "its certificate is not trusted",
			"check the endpoint, or name the certificate's authority in SSL_CERT_FILE")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return cannot(fault.Blocked, codeRefused, "it does not speak TLS", "check the endpoint's scheme and port")
	}
	a := answer(err)
	said := fmt.Sprintf("it answered %d (%.60s)", a.StatusCode, a.Code)
	switch a.Code {
	case "NoSuchBucket":
		return cannot(fault.NotFound, codeNoBucket, "there is no such bucket", "check its name, or create it")
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken":
		return cannot(fault.Blocked, codeDenied, said, "check the access key, the secret key and any session token")
	case "RequestTimeTooSkewed":
		return cannot(fault.Blocked, codeRefused, said, "set this machine's clock, or the store's")
	case "AuthorizationHeaderMalformed", "PermanentRedirect", "InvalidRegion", "IllegalLocationConstraintException":
		region := cmp.Or(regionName.FindString(a.Region), "the bucket's")
		return cannot(fault.Blocked, codeRefused, said, "set the region to "+region+", in place of "+f.region)
	case "BucketAlreadyExists":
		return cannot(fault.Blocked, codeRefused, said, "the name is someone else's, so choose another")
	case "RequestTimeout", "BadDigest", "IncompleteBody", "OperationAborted", "NoSuchUpload", "InvalidPart":
		return cannot(fault.Unavailable, codeUnavailable, said, "try again")
	}
	switch s := a.StatusCode; {
	case s == 0:
		return cannot(fault.Unavailable, codeUnavailable, networkCause(err), "check that the store is up and can be reached")
	case s == http.StatusUnauthorized || s == http.StatusForbidden:
		return cannot(fault.Blocked, codeDenied, said, "check the credentials, and give them that right in the bucket's policy")
	case s == http.StatusOK, s == http.StatusRequestTimeout, s == http.StatusTooManyRequests,
		s >= http.StatusInternalServerError && s != http.StatusNotImplemented:
		return cannot(fault.Unavailable, codeUnavailable, said, "check that the store is healthy and has room")
	default:
		return cannot(fault.Blocked, codeRefused, said, "check that the endpoint is an S3 service, and the region the bucket's")
	}
}

func networkCause(err error) string {
	if errors.Is(err, watchdog.ErrSilent) {
		return watchdog.ErrSilent.Error()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its name does not resolve"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return "the connection broke, or the answer was not S3's"
}

// isTransient reports whether call failed in a way that is worth another try straight away.
func isTransient(err error) bool {
	return fault.Is(err, codeUnavailable) && !errors.Is(err, watchdog.ErrSilent)
}
