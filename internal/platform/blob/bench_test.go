package blob_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/platform/blob"
	"gauntlet/internal/platform/blob/blobtest"
)

// BenchmarkPublish uploads to SeaweedFS on the same machine. The memory and CPU time are the uploader's alone; the
// memory is the peak of the whole process so far.
func BenchmarkPublish(b *testing.B) {
	server := blobtest.Start(b)
	for _, shape := range []struct{ files, mib int }{{256, 1}, {1, 256}, {1, 1024}} {
		b.Run(fmt.Sprintf("%dx%dMiB", shape.files, shape.mib), func(b *testing.B) {
			f := must(blob.Open(server.Config(b)))(b)
			must(f.CreateBucket(b.Context()))(b)
			dir, block := b.TempDir(), noise(1<<20)
			for i := range shape.files {
				file := must(os.Create(filepath.Join(dir, strconv.Itoa(i))))(b)
				for range shape.mib {
					must(file.WriteString(block))(b)
				}
				check(b, file.Close())
			}
			size := int64(shape.files*shape.mib) << 20
			b.SetBytes(size)
			start, _ := usage(b)
			for i := 0; b.Loop(); i++ {
				must(f.Sub(strconv.Itoa(i)).Publish(b.Context(), dir, nil))(b)
			}
			end, peak := usage(b)
			b.ReportMetric((end-start).Seconds()/float64(size*int64(b.N))*1e9, "cpu-s/GB")
			b.ReportMetric(float64(peak)/1e6, "peak-MB")
		})
	}
}

func usage(b *testing.B) (cpu time.Duration, peakBytes int64) {
	var u syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	if peakBytes = u.Maxrss; runtime.GOOS != "darwin" {
		peakBytes *= 1024
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), peakBytes
}
