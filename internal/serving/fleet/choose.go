package fleet

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"time"

	"gauntlet/internal/model/artifact"
	"gauntlet/internal/model/recipe"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// SizeFor returns the least that one reply needs: its samples share the prompt's tokens.
func SizeFor(p recipe.GenerationParams) Size {
	return Size{Slots: p.BestOf, ContextTokens: p.MaxInputTokens + p.BestOf*p.MaxOutputTokens}
}

// Fill returns p with the limits that it leaves open sized to this fleet's engines. contextLength is
// the model's, and advised the length of a reply that its publisher advises; either may be 0.
func (f *Fleet) Fill(p recipe.GenerationParams, contextLength, advised int) recipe.GenerationParams {
	return p.WithContext(f.maxLength(contextLength), f.config.Size.ContextTokens, advised)
}

func (f *Fleet) maxLength(contextLength int) int {
	return min(cmp.Or(contextLength, f.config.Size.ContextTokens), f.config.Size.ContextTokens)
}

// Fits returns a fault unless this fleet can start an engine for replies with these parameters.
func (f *Fleet) Fits(p recipe.GenerationParams) error {
	need, limit := SizeFor(p), f.config.Size
	var problems []fault.Problem
	if need.Slots > limit.Slots {
		problems = append(problems, fault.Problem{
			Field:   "generation_params.best_of",
			Message: fmt.Sprintf("%d is more than the %d samples that an engine makes at once: lower it, or raise runtime.slots", need.Slots, limit.Slots),
		})
	}
	if need.ContextTokens > limit.ContextTokens {
		problems = append(problems, fault.Problem{
			Field: "generation_params.max_input_tokens",
			Message: fmt.Sprintf("with best_of × max_output_tokens it comes to %d tokens, and an engine holds %d: lower one of them, or raise runtime.context_tokens",
				need.ContextTokens, limit.ContextTokens),
		})
	}
	if problems != nil {
		return fault.New(fault.Invalid, "recipe_too_large", "the recipe does not fit this server's engines").WithProblems(problems...)
	}
	return nil
}

// Choose returns a deployment of the artifact that covers the parameters, and whether it exists
// already. A new one has yet to be given its claim. contextLength is the model's, or 0.
func (f *Fleet) Choose(ctx context.Context, tx store.Tx, site Site, key artifact.Key, contextLength int, p recipe.GenerationParams) (d Deployment, exists bool, err error) {
	need := SizeFor(p)
	row, err := tx.CoveringDeployment(ctx, query.CoveringDeploymentParams{
		Site: site.Name, ArtifactKey: string(key), Slots: int64(need.Slots), ContextTokens: int64(need.ContextTokens),
	})
	if store.Absent(err) {
		size := f.config.Size
		placement := Placement{Engine: site.Engine, MaxLength: f.maxLength(contextLength)}
		return Deployment{ID: nameFor(site.Name, key, size), Site: site.Name, Artifact: key, Size: size, Placement: placement}, false, f.Fits(p)
	}
	return FromRow(row), true, err
}

// Provide makes a chosen deployment exist, and gives one that had failed a fresh
// start. The caller must hold it before tx commits.
func Provide(ctx context.Context, tx store.Tx, d Deployment) (Deployment, error) {
	now := time.Now()
	row, err := tx.PutDeployment(ctx, query.PutDeploymentParams{
		ID: string(d.ID), ArtifactKey: string(d.Artifact), Slots: int64(d.Slots), ContextTokens: int64(d.ContextTokens),
		Site: d.Site, Placement: d.encode(), State: string(Starting), Now: now.UnixMilli(),
	})
	if stored := FromRow(row); err != nil || stored.State != Failed {
		return stored, err
	}
	d = Deployment{ID: d.ID, Artifact: d.Artifact, Size: d.Size, Site: d.Site, Placement: d.Placement, State: Starting, Since: now}
	return d, save(ctx, tx, d)
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// nameFor gives equal deployments equal names, so that two submissions that ask at once share one.
func nameFor(site string, key artifact.Key, size Size) DeploymentID {
	slug := notInNames.ReplaceAllString(strings.ToLower(string(key)), "-")
	slug = strings.Trim(slug[:min(len(slug), 32)], "-")
	return DeploymentID(fmt.Sprintf("%s-%08x", slug, crc32.ChecksumIEEE(fmt.Append(nil, site, key, size))))
}
