// Package blobtest gives tests a real S3 store: SeaweedFS, on loopback.
// A package that uses it calls [child.Main] first in its TestMain.
package blobtest

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"gauntlet/internal/platform/blob"
)

// A Server is one running store.
type Server struct {
	address string
	admin   blob.Credentials
	reader  blob.Credentials
	warm    func() error
}

// Address returns the store's host:port.
func (s *Server) Address() string { return s.address }

// Config names a bucket that does not exist yet, with credentials that may do anything.
// It waits until the store takes writes, which may be 15 seconds after Start.
func (s *Server) Config(t testing.TB) blob.Config {
	t.Helper()
	if err := s.warm(); err != nil {
		t.Fatalf("SeaweedFS did not warm up: %v", err)
	}
	return blob.Config{
		URL:         "s3://test-" + strings.ToLower(rand.Text()),
		Endpoint:    "http://" + s.address,
		Credentials: s.admin,
	}
}

// ReadOnly returns credentials that may list and read every bucket, and do nothing else.
func (s *Server) ReadOnly() blob.Credentials { return s.reader }

// Put stores an object under c's URL as another program would, with no manifest. The bucket must exist.
func (s *Server) Put(t testing.TB, c blob.Config, name, content string) {
	t.Helper()
	bucket, key, _ := strings.Cut(strings.TrimPrefix(c.URL, "s3://")+"/"+name, "/")
	_, err := s.client(t).PutObject(t.Context(), bucket, key, strings.NewReader(content), int64(len(content)), "", "",
		minio.PutObjectOptions{DisableContentSha256: true})
	if err != nil {
		t.Fatal(err)
	}
}

// Leftovers returns the sorted keys of all that c's bucket holds. An unfinished upload's ends in " (unfinished)".
func (s *Server) Leftovers(t testing.TB, c blob.Config) []string {
	t.Helper()
	bucket, _, _ := strings.Cut(strings.TrimPrefix(c.URL, "s3://"), "/")
	client := s.client(t)
	var keys []string
	note := func(key string, err error) {
		t.Helper()
		if err == nil {
			keys = append(keys, key)
		} else if minio.ToErrorResponse(err).Code != "NoSuchBucket" {
			t.Fatal(err)
		}
	}
	for u := range client.ListIncompleteUploads(t.Context(), bucket, "", true) {
		note(u.Key+" (unfinished)", u.Err)
	}
	for o := range client.ListObjectsIter(t.Context(), bucket, minio.ListObjectsOptions{Recursive: true}) {
		note(o.Key, o.Err)
	}
	if t.Context().Err() != nil {
		t.Fatal("Leftovers was called after the test had ended")
	}
	slices.Sort(keys)
	return keys
}

func (s *Server) client(t testing.TB) *minio.Core {
	t.Helper()
	client, err := minio.NewCore(s.address, &minio.Options{
		Creds:  credentials.NewStaticV4(s.admin.AccessKey, s.admin.SecretKey, ""),
		Region: "us-east-1",
	})
	if err != nil {
		t.Fatal(err)
	}
	return client
}
