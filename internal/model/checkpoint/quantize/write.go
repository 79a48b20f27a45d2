package quantize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"gauntlet/internal/model/checkpoint/weights"
)

// syncInterval is how often a shard is synced while it is written.
const syncInterval = 20 * time.Millisecond

// Write writes and syncs the shards, their index if there are several, and config.json
// into the existing folder dir, and checks them. After an error, the caller removes what is there.
// progress, which may be nil, is called from one goroutine at a time and counts up to [Model.Size].
func (m *Model) Write(ctx context.Context, dir string, files weights.Files, progress func(done int64)) (Report, error) {
	if err := create(filepath.Join(dir, configName), m.writeConfig); err != nil {
		return Report{}, err
	}
	workers := newWorkerPool(worker{model: m, files: files, advance: counter(progress)})
	shards, losses := m.shards(), map[string]loss{}
	for _, s := range shards {
		l := m.layOut(s)
		jobs := m.jobs(l)
		if err := writeShard(ctx, filepath.Join(dir, s.name), l.header, jobs, workers); err != nil {
			return Report{}, err
		}
		if err := m.verify(dir, s.name, l); err != nil {
			return Report{}, fmt.Errorf("checking %s: %w", s.name, err)
		}
		for _, j := range jobs { // in an order that does not depend on the workers
			losses[j.name] = losses[j.name].plus(j.lost)
		}
	}
	if len(shards) > 1 {
		if err := create(filepath.Join(dir, indexName), func(file *os.File) error { return m.writeIndex(file, shards) }); err != nil {
			return Report{}, err
		}
	}
	return m.report(losses), nil
}

// counter returns a function that any goroutine may call to add to the total that progress is told.
func counter(progress func(done int64)) (advance func(bytes int64)) {
	var (
		mu   sync.Mutex
		done int64
	)
	return func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		if done += bytes; progress != nil {
			progress(done)
		}
	}
}

func writeShard(ctx context.Context, path string, header []byte, jobs []*job, workers workerPool) error {
	return create(path, func(file *os.File) error {
		if _, err := file.Write(header); err != nil {
			return err
		}
		return whileSyncing(file, func() error {
			err := workers.each(ctx, jobs, func(ctx context.Context, w *worker, j *job) error { return w.write(ctx, j, file) })
			if err != nil {
				return err
			}
			return workers.each(ctx, jobs, func(ctx context.Context, w *worker, j *job) error { return w.reread(ctx, j, file) })
		})
	})
}

// whileSyncing has the disk work at the same time as fill. Left alone, it would start at the last sync.
func whileSyncing(file *os.File, fill func() error) error {
	filled := make(chan error, 1)
	go func() { filled <- fill() }()
	tick := time.Tick(syncInterval)
	for {
		select {
		case err := <-filled:
			return err
		case <-tick:
			if err := file.Sync(); err != nil { // A failed write is reported to only one sync.
				return errors.Join(err, <-filled)
			}
		}
	}
}

func (m *Model) writeConfig(file *os.File) error {
	config, err := m.configJSON()
	if err == nil {
		_, err = file.Write(config)
	}
	return err
}

// create makes a file, has it filled, and syncs it.
func create(path string, fill func(*os.File) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
