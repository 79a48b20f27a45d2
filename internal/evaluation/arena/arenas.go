package arena

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"gauntlet/internal/evaluation/trial"
	"gauntlet/internal/platform/account"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
	"gauntlet/internal/serving/lease"
)

// MaxArenas is the most arenas that a server may have, besides the default one.
const MaxArenas = 1000

// Arenas is the arenas of one database. The default one has no row: it is always open, and has the server's rule.
type Arenas struct {
	// Now is the clock that dates are held against.
	Now func() time.Time

	db   *store.DB
	rule trial.Rule
}

// New returns the arenas in db. rule is the server's.
func New(db *store.DB, rule trial.Rule) *Arenas { return &Arenas{Now: time.Now, db: db, rule: rule} }

// Create makes an arena, for an operator.
func (a *Arenas) Create(ctx context.Context, c account.Caller, name account.Arena, s Settings) (Arena, error) {
	return a.save(ctx, c, name, func(tx store.Tx) (Settings, error) {
		if err := cmp.Or(s.check(a.rule), name.Check()); err != nil {
			return s, err
		}
		added, err := tx.InsertArena(ctx, query.InsertArenaParams{Name: string(name), Now: a.Now().UnixMilli()})
		if err != nil {
			return s, err
		}
		if added == 0 || name == account.DefaultArena {
			return s, fault.New(fault.Conflict, "arena_exists", "there is an arena called %s already", name).WithHint("choose another name")
		}
		count, err := tx.CountArenas(ctx)
		if count > MaxArenas {
			return s, fault.New(fault.Conflict, "too_many_arenas", "this server has reached the limit of %d arenas", MaxArenas).WithHint("reopen one that has closed")
		}
		return s, err
	})
}

// Update replaces an arena's settings. See [Arenas.Edit].
func (a *Arenas) Update(ctx context.Context, c account.Caller, name account.Arena, s Settings) (Arena, error) {
	return a.Edit(ctx, c, name, func(stored *Settings) { *stored = s })
}

// Edit changes an arena's settings, for an operator. No other edit comes between their reading and their writing.
// Open trials keep their rule. A closed arena whose new dates include the present reopens.
func (a *Arenas) Edit(ctx context.Context, c account.Caller, name account.Arena, change func(*Settings)) (Arena, error) {
	return a.save(ctx, c, name, func(tx store.Tx) (Settings, error) {
		if name == account.DefaultArena {
			return Settings{}, fault.New(fault.Conflict, "default_arena", "the default arena is always open, and has the server's rule").
				WithHint("change [trial] in the settings, or make another arena")
		}
		stored, err := a.Read(ctx, tx.Queries, name)
		change(&stored.Settings)
		return stored.Settings, err
	})
}

// save stores the settings that prepare returns, once it has seen to it that the arena has a row.
func (a *Arenas) save(ctx context.Context, c account.Caller, name account.Arena, prepare func(store.Tx) (Settings, error)) (saved Arena, err error) {
	if err := c.Require(account.Operator); err != nil {
		return saved, err
	}
	err = a.db.Write(ctx, func(tx store.Tx) error {
		if err := lease.LockAll(ctx, tx); err != nil {
			return err
		}
		s, err := prepare(tx)
		if err != nil {
			return err
		}
		if err := s.check(a.rule); err != nil {
			return err
		}
		err = tx.SetArena(ctx, query.SetArenaParams{
			Name: string(name), Title: s.Title, Terms: store.Encode(s.Trial), OpensAt: toColumn(s.OpensAt), ClosesAt: toColumn(s.ClosesAt),
			Closed: Arena{Settings: s}.stateAt(a.Now()) == Closed,
		})
		if err == nil {
			saved, err = a.Read(ctx, tx.Queries, name)
		}
		return err
	})
	return saved, err
}

// Get reads the caller's arena, or any for an operator.
func (a *Arenas) Get(ctx context.Context, c account.Caller, name account.Arena) (Arena, error) {
	if _, err := c.In(name); err != nil {
		return Arena{}, err
	}
	return a.Read(ctx, a.db.Queries, name)
}

// Visit returns an operator as a caller of another arena.
func (a *Arenas) Visit(ctx context.Context, c account.Caller, name account.Arena) (account.Caller, error) {
	if _, err := a.Get(ctx, c, name); err != nil {
		return account.Caller{}, err
	}
	return c.In(name)
}

// List reads the caller's arena; or for an operator the default one, and then all others by name.
func (a *Arenas) List(ctx context.Context, c account.Caller) ([]Arena, error) {
	if !c.Operator() {
		own, err := a.Read(ctx, a.db.Queries, c.Arena)
		return []Arena{own}, err
	}
	rows, err := a.db.ListArenas(ctx)
	all := []Arena{a.defaultArena()}
	for _, row := range rows {
		found, err := a.fromRow(row)
		if err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	return all, err
}

// Read reads an arena, whoever asks.
func (a *Arenas) Read(ctx context.Context, q *query.Queries, name account.Arena) (Arena, error) {
	if name == account.DefaultArena {
		return a.defaultArena(), nil
	}
	if name.Check() != nil {
		return Arena{}, account.NoArena(name)
	}
	row, err := q.GetArena(ctx, string(name))
	if store.Absent(err) {
		return Arena{}, account.NoArena(name)
	} else if err != nil {
		return Arena{}, err
	}
	return a.fromRow(row)
}

// CheckOpen is [Arenas.Read], and then [Arena.CheckOpen].
func (a *Arenas) CheckOpen(ctx context.Context, q *query.Queries, name account.Arena) error {
	found, err := a.Read(ctx, q, name)
	if err != nil {
		return err
	}
	return found.CheckOpen(a.Now())
}

func (a *Arenas) defaultArena() Arena {
	return Arena{Name: account.DefaultArena, State: Open, Rule: a.rule}
}

func (a *Arenas) fromRow(row query.Arena) (found Arena, err error) {
	found = Arena{
		Name: account.Arena(row.Name), Settings: Settings{Title: row.Title, OpensAt: fromColumn(row.OpensAt), ClosesAt: fromColumn(row.ClosesAt)},
		Final: row.Stage == "final", CreatedAt: new(time.UnixMilli(row.CreatedAt).UTC()), ended: row.Stage != "",
	}
	found.State = found.stateAt(a.Now())
	if err := store.Decode(row.Terms, &found.Trial); err != nil {
		return found, err
	}
	found.Rule, err = found.Trial.over(a.rule)
	return found, err
}

func toColumn(t *time.Time) sql.NullInt64 {
	if t == nil {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: true}
}

func fromColumn(t sql.NullInt64) *time.Time {
	if !t.Valid {
		return nil
	}
	return new(time.UnixMilli(t.Int64).UTC())
}
