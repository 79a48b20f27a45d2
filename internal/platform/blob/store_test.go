package blob_test

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/blob/blobtest"
)

// The behaviours share one store, which is slow to start, and have a bucket each.
func TestOnARealStore(t *testing.T) {
	t.Parallel()
	server := blobtest.Start(t)
	for _, behaviour := range []func(*testing.T, *bucket){
		anAbsentBucketHoldsNothing, aBucketIsCreatedOnce, aKeyNeedNotBeAbleToCreateBuckets,
		aSiblingPrefixIsLeftAlone, foldersAndRemoveSeeUnfinishedUploads, aListIsRecursiveAndCapped, unsafeNamesAreRefused,

		theManifestComesLast, partsAndFilesGoInParallel, aKilledUploadResumes, partsOfOtherBytesAreSentAgain,
		opaqueETagsProveNothing, publishingAgainChangesNothing, aNewVersionRetractsTheOld, rivalPublishersAgree,
		aFileThatChangesIsNotPublished, aRemovalMeanwhileLeavesNoManifest, aCopyResumes, aDamagedSourceIsNotCopied,

		rangesReadAsFromAFile, aDownloadResumes, aDownloadNeverMixesVersions, aChangedObjectIsRefused, aBrokenAnswerIsContinued,

		aCutOrSilentStoreIsUnavailable, anUploadSurvivesAnOutage, aBriefFailureIsRiddenOut, wrongKeysArePermanent,
		missingRightsArePermanent, aDenialMayMeanAbsence,
	} {
		name := runtime.FuncForPC(reflect.ValueOf(behaviour).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			behaviour(t, newBucket(t, server))
		})
	}
}

func wantAbsent(t *testing.T, f *blob.Folder) {
	t.Helper()
	if _, err := f.Manifest(t.Context()); !errors.Is(err, blob.ErrAbsent) {
		t.Errorf("%s: got %v, want ErrAbsent", f.URL(), err)
	}
}

func anAbsentBucketHoldsNothing(t *testing.T, b *bucket) {
	f := open(t, b.Config(t)).Sub("m")
	wantAbsent(t, f)
	same(t, must(f.Folders(t.Context()))(t), nil)
	check(t, f.Remove(t.Context()))
	wantFault(t, errOf(f.List(t.Context())), "bucket_not_found", f.URL())
	wantFault(t, errOf(f.Publish(t.Context(), files{"a": "1"}.dir(t), nil)), "bucket_not_found")
}

func aBucketIsCreatedOnce(t *testing.T, b *bucket) {
	f := open(t, b.Config(t))
	same(t, must(f.CreateBucket(t.Context()))(t), true)
	same(t, must(f.CreateBucket(t.Context()))(t), false)

	// A rival creates it between our look and our request.
	var look sync.Once
	b.watch(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		look.Do(func() {
			store = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "NoSuchBucket", "") })
		})
		store.ServeHTTP(w, r)
	})
	same(t, must(b.root.CreateBucket(t.Context()))(t), false)
	same(t, b.watch(nil), []string{"PUT"})
}

func aKeyNeedNotBeAbleToCreateBuckets(t *testing.T, b *bucket) {
	existing, absent := b.config, b.Config(t)
	existing.Credentials, absent.Credentials = b.ReadOnly(), b.ReadOnly()
	same(t, must(open(t, existing).CreateBucket(t.Context()))(t), false)
	wantFault(t, errOf(open(t, absent).CreateBucket(t.Context())), "store_denied", "create the bucket")
}

// abandon leaves an unfinished upload of folder/weights that has all its parts, and no other file.
func (b *bucket) abandon(t *testing.T, folder string) {
	b.watch(refusing("JOIN " + folder + "/weights"))
	wantFault(t, errOf(b.root.Sub(folder).Publish(t.Context(), files{"weights": model()["weights"]}.dir(t), nil)), "store_denied")
	b.watch(nil)
}

func aSiblingPrefixIsLeftAlone(t *testing.T, b *bucket) {
	b.abandon(t, "m-v10")
	b.Put(t, b.config, "m-v10/a", "ten")
	b.Put(t, b.config, "m-v1.txt", "beside")
	f, one := b.root.Sub("m-v1"), model()
	one.publish(t, f)
	one.wantIn(t, f)
	b.watch(nil)
	check(t, f.Remove(t.Context()))
	same(t, b.watch(nil)[0], "DELETE m-v1/"+manifestName)
	b.wantKeys(t, "m-v1.txt", "m-v10/a", "m-v10/weights (unfinished)")
}

func foldersAndRemoveSeeUnfinishedUploads(t *testing.T, b *bucket) {
	for _, name := range []string{"all/u1", "all/u2", "all/u3/deep", "all/u4", "all/u5", "allied/u"} {
		b.abandon(t, name)
	}
	all := b.root.Sub("all")
	files{"a": "1"}.publish(t, all.Sub("whole"))
	b.Put(t, b.config, "all/file", "1")
	same(t, must(all.Folders(t.Context()))(t), []string{"u1", "u2", "u3", "u4", "u5", "whole"})
	check(t, all.Sub("whole").Remove(t.Context()))
	check(t, all.Sub("u2").Remove(t.Context()))
	same(t, must(all.Folders(t.Context()))(t), []string{"u1", "u3", "u4", "u5"})
	check(t, all.Remove(t.Context()))
	b.wantKeys(t, "allied/u/weights (unfinished)")
}

func aListIsRecursiveAndCapped(t *testing.T, b *bucket) {
	f, want := b.root.Sub("m"), []string{"a b+c%20&é?#", "sub/b", "sub/deeper/c"}
	for _, name := range want {
		b.Put(t, b.config, "m/"+name, name)
	}
	b.Put(t, b.config, "m/marker/", "")
	var got []string
	for _, o := range must(f.List(t.Context()))(t) {
		got = append(got, o.Name)
		same(t, string(must(f.Read(t.Context(), o))(t)), o.Name)
	}
	same(t, got, want)

	for i := range 28 {
		b.Put(t, b.config, fmt.Sprint("m/", i), "1")
	}
	wantFault(t, errOf(f.List(t.Context())), "too_many_files", "30")
	check(t, f.Remove(t.Context()))
	b.wantKeys(t)
}

func unsafeNamesAreRefused(t *testing.T, b *bucket) {
	b.Put(t, b.config, "m/XXXX", "1")
	for _, name := range []string{"../x", "/etc", "a//b", `a\bc`} {
		b.watch(rewriting(func(_ http.Header, body string) string {
			return strings.ReplaceAll(body, "XXXX", name)
		}))
		wantFault(t, errOf(b.root.Sub("m").List(t.Context())), "unsafe_name")
	}
	for _, name := range []string{"", ".", "..", "m/", "x/../m"} {
		wantFault(t, b.root.Sub(name).Remove(t.Context()), "unsafe_name")
		wantFault(t, b.root.Sub(name).Sub("m").Remove(t.Context()), "unsafe_name")
	}
	wantFault(t, errOf(b.root.Publish(t.Context(), files{manifestName: "{}"}.dir(t), nil)), "unsafe_name")
	wantFault(t, errOf(b.root.Publish(t.Context(), t.TempDir(), nil)), "nothing_to_publish")
	b.wantKeys(t, "m/XXXX")
}
