package account

import (
	"context"
	"regexp"

	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
)

// Arena names one of a server's arenas. A caller belongs to one, and sees nothing of another. The zero value matches nothing.
type Arena string

// DefaultArena is the arena that every server has. Visitors are in it, and so are people who sign in through an identity provider.
const DefaultArena Arena = "default"

var arenaPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)

// Check refuses what cannot be an arena's name.
func (a Arena) Check() error {
	if !arenaPattern.MatchString(string(a)) {
		return fault.New(fault.Invalid, "invalid_arena", "%.40q cannot name an arena", a).
			WithProblems(fault.Problem{Field: "name", Message: "must be 1 to 32 of a-z, 0-9 and -, and start with a letter"})
	}
	return nil
}

// Qualify makes a name that is unique in the arena unique in the server. The default arena's names stay as they are.
func (a Arena) Qualify(name string) string {
	if a == DefaultArena {
		return name
	}
	return string(a) + "/" + name
}

// Operator reports whether c runs the server, as the admins of the default arena do. Another arena's admin runs only that arena.
func (c Caller) Operator() bool { return c.Role == Admin && (c.Arena == DefaultArena || c.visiting) }

// In returns c as a caller of an arena, which must exist. Only an operator may leave their own.
func (c Caller) In(a Arena) (Caller, error) {
	if a == c.Arena {
		return c, nil
	}
	if !c.Operator() {
		return Caller{}, NoArena(a)
	}
	c.Arena, c.visiting, c.Pseudonyms = a, true, c.Pseudonyms.In(a)
	return c, nil
}

// NoArena is the fault for an arena that does not exist, or that the caller may not know of.
func NoArena(name Arena) error {
	return fault.New(fault.NotFound, "arena_not_found", "there is no arena %.40q", name).WithHint("`gauntlet arenas list` shows the names")
}

func (a Arena) checkExists(ctx context.Context, tx store.Tx) error {
	if a == DefaultArena {
		return nil
	}
	if a.Check() != nil {
		return NoArena(a)
	}
	_, err := tx.GetArena(ctx, string(a))
	if store.Absent(err) {
		return NoArena(a)
	}
	return err
}
