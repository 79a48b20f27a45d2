package e2e

import (
	"syscall"
	"testing"
	"time"

	"gauntlet/internal/app/settings"
	"gauntlet/internal/platform/store/storetest"
)

// BenchmarkIdleServer gives the share of a core that a server with two contestants takes while nobody uses it.
func BenchmarkIdleServer(b *testing.B) {
	measure := func(b *testing.B, options ...option) {
		start(b, options...).deploy("One.", "Two.")
		before := processorTime(b)
		for b.Loop() {
			time.Sleep(10 * time.Second)
		}
		b.ReportMetric(100*float64(processorTime(b)-before)/float64(b.Elapsed()), "%core")
	}
	b.Run("sqlite", func(b *testing.B) { measure(b) })
	b.Run("postgres", func(b *testing.B) {
		url := storetest.NewPostgres(b)
		measure(b, func(s *settings.Settings) { s.Database.URL = url })
	})
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
