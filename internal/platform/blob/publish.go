package blob

import (
	"context"
	"encoding/json"
	"sync"

	"gauntlet/internal/platform/fault"
)

// A publication is one call of Publish or CopyFrom.
type publication struct {
	*Folder
	found   map[string]Object // what the folder held at the start
	retract func() error      // deletes the manifest that was found; called before anything else is changed
	buffers *buffers

	mu          sync.Mutex
	done, total int64
	progress    func(done, total int64)
}

func (f *Folder) publish(ctx context.Context, sources []*source, progress func(done, total int64)) (Manifest, error) {
	if len(sources) >= f.limits.objects {
		return Manifest{}, f.tooMany()
	}
	p, err := f.begin(ctx, sources, progress)
	if err != nil {
		return Manifest{}, err
	}
	if err := each(ctx, sources, p.place); err != nil {
		return Manifest{}, err
	}
	var manifest Manifest
	for _, s := range sources {
		manifest.Files = append(manifest.Files, s.File)
	}
	if err := p.removeLeftovers(ctx, manifest); err != nil {
		return Manifest{}, err
	}
	if err := p.writeManifest(ctx, manifest); err != nil {
		return Manifest{}, err
	}
	return manifest, nil
}

func (f *Folder) begin(ctx context.Context, sources []*source, progress func(done, total int64)) (*publication, error) {
	found, err := f.objects(ctx)
	if err != nil {
		return nil, err
	}
	p := &publication{Folder: f, found: found, progress: progress}
	// Only a manifest that was there at the start is retracted, and only for a change: to publish the same files
	// again, or to lose a race to publish them, takes nothing from those who read the folder.
	p.retract = sync.OnceValue(func() error {
		if _, ok := found[manifestName]; !ok {
			return nil
		}
		return f.delete(ctx, manifestName)
	})
	var largest int64
	for _, s := range sources {
		p.total += s.Size
		largest = max(largest, s.Size)
	}
	p.buffers = newBuffers(f.limits.partSize(largest), f.limits.memory)
	p.advance(0)
	return p, nil
}

func (p *publication) advance(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done += n; p.progress != nil {
		p.progress(p.done, p.total)
	}
}

// removeLeftovers removes what earlier attempts left, and makes sure that nobody has removed a file meanwhile.
func (p *publication) removeLeftovers(ctx context.Context, m Manifest) error {
	keep := map[string]bool{manifestName: true}
	for _, file := range m.Files {
		keep[file.Name] = true
	}
	for name := range p.found {
		if !keep[name] {
			if err := p.retract(); err != nil {
				return err
			}
		}
	}
	objects, err := p.sweep(ctx, keep)
	if err != nil {
		return err
	}
	for _, file := range m.Files {
		if o, ok := objects[file.Name]; !ok || o.Size != file.Size {
			return fault.New(fault.Unavailable, codeUnavailable, "%s/%s at %s was removed or replaced during the upload",
				p.URL(), file.Name, p.endpoint).WithHint("try again")
		}
	}
	return nil
}

func (p *publication) writeManifest(ctx context.Context, m Manifest) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return p.put(ctx, manifestName, newPart(1, data))
}
