package blob

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"gauntlet/internal/platform/fault"
)

// Config names a folder and the way into its store. Its JSON holds no secret, so it may go into a Job's environment.
type Config struct {
	// URL is s3://bucket or s3://bucket/prefix.
	URL string
	// Endpoint is http(s)://host[:port]. Empty means AWS.
	Endpoint string
	// Region is never looked up. Empty means the one in an AWS endpoint's name, or else us-east-1.
	Region string
	// CloudRole allows the environment's role (web identity, container or instance metadata) in place of Credentials.
	CloudRole   bool
	Credentials Credentials `json:"-"`
}

// Credentials are the keys to a store. Only temporary ones have a SessionToken.
type Credentials struct{ AccessKey, SecretKey, SessionToken string }

// String keeps the keys out of whatever prints a [Config].
func (Credentials) String() string { return "(hidden)" }

// badConfig is never given a setting's value, since a mistyped one may hold a password.
func badConfig(problem, hint string) error {
	return fault.New(fault.Invalid, "invalid_store", "%s", problem).WithHint("%s", hint)
}

// place returns the bucket, and a prefix that is empty or ends in a slash.
func (c Config) place() (bucket, prefix string, err error) {
	rest, ok := strings.CutPrefix(c.URL, "s3://")
	if !ok {
		return "", "", badConfig("the store's URL does not start with s3://", "write it as s3://bucket or s3://bucket/prefix")
	}
	bucket, prefix, nested := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	if s3utils.CheckValidBucketNameStrict(bucket) != nil {
		return "", "", badConfig("the store's URL does not name a bucket",
			"a bucket's name is 3 to 63 lower-case letters, digits, dots and hyphens")
	}
	if !nested {
		return bucket, "", nil
	}
	if !safe(prefix) {
		return "", "", badConfig("the prefix in the store's URL is not a plain path", pathRule)
	}
	return bucket, prefix + "/", nil
}

func (c Config) endpoint() (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(cmp.Or(c.Endpoint, "https://s3.amazonaws.com"), "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		*u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return nil, errEndpoint
	}
	return u, nil
}

var errEndpoint = badConfig("the store's endpoint is not of the form http(s)://host[:port]",
	"leave out any user, path and query, or leave it empty for AWS")

func (c Config) keys() (*credentials.Credentials, error) {
	switch k := c.Credentials; {
	case strings.ContainsFunc(k.AccessKey+k.SecretKey+k.SessionToken, unicode.IsControl):
		return nil, badConfig("the store's credentials hold a line break or another control character", "remove it")
	case k.AccessKey != "" && k.SecretKey != "":
		return credentials.NewStaticV4(k.AccessKey, k.SecretKey, k.SessionToken), nil
	case k != Credentials{}:
		return nil, badConfig("the store's credentials are incomplete", "give both the access key and the secret key")
	case c.CloudRole:
		return credentials.New(new(role)), nil
	default:
		return nil, badConfig("the store has no credentials", "give an access key and a secret key, or allow the cloud role")
	}
}

// role is the environment's role, whose failures are told apart from the store's.
type role struct{ credentials.IAM }

func (r *role) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := r.IAM.RetrieveWithCredContext(cc)
	if err != nil {
		return value, roleError{err}
	}
	return value, nil
}

type roleError struct{ error }

func (e roleError) Unwrap() error { return e.error }
