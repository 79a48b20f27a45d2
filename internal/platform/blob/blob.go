// Package blob keeps folders of files in S3. A folder is published by uploading its files and then a manifest, so one
// that has a manifest is whole. Every transfer resumes from what the store or the disk holds, and every call gives up
// on a store that has fallen silent.
package blob

import (
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"strings"
	"unicode"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/watchdog"
)

// A Folder is the objects under one prefix of a bucket. It is safe for concurrent use.
type Folder struct {
	s3       *minio.Core
	endpoint string
	region   string
	bucket   string
	prefix   string // empty or ending in a slash, so that m-v1 never matches m-v10
	limits   *limits
	misnamed error // what every request fails with, if Sub was given a bad name
}

// Open checks c and returns its folder. It makes no request.
func Open(c Config) (*Folder, error) { return open(c, defaultLimits) }

func open(c Config, l limits) (*Folder, error) {
	bucket, prefix, err := c.place()
	if err != nil {
		return nil, err
	}
	endpoint, err := c.endpoint()
	if err != nil {
		return nil, err
	}
	keys, err := c.keys()
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout = 0 // the watchdog's job
	region := cmp.Or(c.Region, s3utils.GetRegionFromURL(*endpoint), "us-east-1")
	s3, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: secure, Region: region,
		Transport:  watchdog.Transport{Next: transport, Timeout: l.timeoutFor},
		MaxRetries: 1, // call does the retrying
	})
	if err != nil {
		return nil, errEndpoint
	}
	s3.SetS3EnableDualstack(false) // A VPC endpoint does not answer to the dual-stack names by default.
	return &Folder{s3: s3, endpoint: endpoint.String(), region: region, bucket: bucket, prefix: prefix, limits: &l}, nil
}

// URL returns s3://bucket/prefix, with no slash at the end.
func (f *Folder) URL() string { return strings.TrimSuffix("s3://"+f.bucket+"/"+f.prefix, "/") }

// Sub returns the folder of that name, which may have slashes, inside f.
// An empty name, or one that leads out of f, gives a folder on which every call fails.
func (f *Folder) Sub(name string) *Folder {
	sub := *f
	sub.prefix += name + "/"
	if !safe(name) {
		sub.misnamed = f.unsafeName(name)
	}
	return &sub
}

// CreateBucket makes the folder's bucket unless it exists, and reports whether it did.
// Some stores tell each of two callers at once that it did.
func (f *Folder) CreateBucket(ctx context.Context) (created bool, err error) {
	if err := f.probe(ctx); !fault.Is(err, codeNoBucket) {
		return false, err
	}
	err = f.call(ctx, "create the bucket of", "", func() error {
		return f.s3.MakeBucket(ctx, f.bucket, minio.MakeBucketOptions{Region: f.region})
	})
	if status(err) == http.StatusConflict || status(err) == http.StatusForbidden {
		if f.probe(ctx) == nil {
			return false, nil // Someone else was quicker.
		}
	}
	return err == nil, err
}

// probe asks for one object of the folder. Unlike a HEAD of the bucket, that needs no right outside the prefix, and a
// refusal comes with its reason.
func (f *Folder) probe(ctx context.Context) error {
	return f.call(ctx, "list", "", func() error {
		for o := range f.s3.ListObjectsIter(ctx, f.bucket, minio.ListObjectsOptions{Prefix: f.prefix, MaxKeys: 1}) {
			return o.Err
		}
		return ctx.Err()
	})
}

const pathRule = "names are parted by single slashes, are not . or .., and have no backslash or control character"

// safe reports whether name stays inside the folder that it is joined to, on a disk and in a URL.
func safe(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.Contains(name, `\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (f *Folder) unsafeName(name string) error {
	return fault.New(fault.Invalid, "unsafe_name", "%.200q in %s is not a plain path", name, f.URL()).WithHint(pathRule)
}
