package account

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"

	"gauntlet/internal/platform/activity"
	"gauntlet/internal/platform/fault"
	"gauntlet/internal/platform/store"
	"gauntlet/internal/platform/store/query"
)

// KeyID names a key without giving it away.
type KeyID string

// firstAdmin is the id of the key that the server is started with.
const firstAdmin KeyID = "first-admin"

// Key describes a key. Secret is set only in the answer that creates it.
type Key struct {
	ID        KeyID     `json:"id"`
	Secret    string    `json:"key,omitempty" doc:"Shown once, when the key is made."`
	Arena     Arena     `json:"arena"`
	Owner     string    `json:"owner"`
	Role      Role      `json:"role"`
	Internal  bool      `json:"is_internal_developer"`
	CreatedAt time.Time `json:"created_at"`
	Overrides
}

// NewKey asks for a key.
type NewKey struct {
	Owner    string `json:"owner" doc:"The developer_uid, or the app's name. Keys of one owner share submissions and voters."`
	Role     Role   `json:"role" enum:"admin,developer,app,voter"`
	Internal bool   `json:"is_internal_developer,omitempty"`
	Arena    Arena  `json:"arena,omitempty" doc:"The arena that its submissions, battles, champion and leaderboard belong to. It is its maker's if left out."`
	Overrides

	Seed Seed `json:"-"`
}

// Keys makes, checks and revokes keys.
type Keys struct {
	db            *store.DB
	usual         Limits
	callerLimiter callerLimiter
	holders       store.Memo[string, Caller] // by hash
}

// NewKeys returns the keys kept in db. The usual limits bind all but admins, so that an operator is never locked out.
func NewKeys(db *store.DB, usual Limits) *Keys { return &Keys{db: db, usual: usual} }

// NewSecret returns a fresh key with 130 random bits.
func NewSecret() string { return secretOf("") }

func secretOf(seed Seed) string { return "gk_" + strings.ToLower(seed.text("key")) }

// Keys are random, so a fast hash is as good as a slow one.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

var ownerPattern = regexp.MustCompile(`^[\pL\pN][\pL\pN_.@+-]{0,127}$`)

func (n NewKey) check() error {
	problems := n.Overrides.check()
	if !ownerPattern.MatchString(n.Owner) {
		problems = append(problems, fault.Problem{Field: "owner", Message: "must be 1 to 128 letters, digits or _.@+- and start with a letter or digit"})
	}
	if n.Role != Admin && n.Role != Developer && n.Role != App && n.Role != Voter {
		problems = append(problems, fault.Problem{Field: "role", Message: "must be admin, developer, app or voter"})
	}
	if problems != nil {
		return fault.New(fault.Invalid, "invalid_key", "the key cannot be made").WithProblems(problems...)
	}
	return nil
}

// Create makes a key in an admin's arena, or in any for an operator. A repeated idempotency key makes no second one, and is
// refused, because the first can never be shown again. A repeated seed returns the first.
func (k *Keys) Create(ctx context.Context, by Caller, n NewKey, idempotencyKey string) (Key, error) {
	n.Arena = cmp.Or(n.Arena, by.Arena)
	if _, err := by.In(n.Arena); err != nil {
		return Key{}, err
	}
	if err := n.check(); err != nil {
		return Key{}, err
	}
	idempotencyKey = cmp.Or(idempotencyKey, n.Seed.text("id"))
	key := Key{
		ID:     KeyID("key-" + hash(n.Arena.Qualify(n.Owner) + "\n" + idempotencyKey)[:16]),
		Secret: secretOf(n.Seed), Arena: n.Arena, Owner: n.Owner, Role: n.Role, Internal: n.Internal, Overrides: n.Overrides,
		CreatedAt: time.Now().UTC().Truncate(time.Millisecond),
	}
	return key, k.db.Write(ctx, func(tx store.Tx) error {
		if err := n.Arena.checkExists(ctx, tx); err != nil {
			return err
		}
		added, err := tx.InsertKey(ctx, key.row())
		if err != nil {
			return err
		}
		if added > 0 {
			return key.record(ctx, tx, "made", by)
		}
		if _, err = tx.KeyByHash(ctx, hash(key.Secret)); store.Absent(err) {
			return fault.New(fault.Conflict, "key_already_made", "this Idempotency-Key already made %s, and a key is shown only once", key.ID).
				WithHint("revoke that key if you lost it, and ask again with a new Idempotency-Key")
		}
		return err
	})
}

func (key Key) record(ctx context.Context, tx store.Tx, change string, by Caller) error {
	message := fmt.Sprintf("a key was %s by %s: owner %s, role %s, arena %s", change, by.Owner, key.Owner, key.Role, key.Arena)
	return activity.Record(ctx, tx, activity.Key, string(key.ID), message)
}

// SetFirstAdmin makes secret the key of the owner "admin", in place of the one
// that the server was last started with. If it was revoked, it stays revoked.
func (k *Keys) SetFirstAdmin(ctx context.Context, secret string) error {
	key := Key{ID: firstAdmin, Secret: secret, Arena: DefaultArena, Owner: "admin", Role: Admin, Internal: true, CreatedAt: time.Now()}
	return k.db.Write(ctx, func(tx store.Tx) error {
		err := tx.ForgetKeyUnlessHash(ctx, query.ForgetKeyUnlessHashParams{ID: string(key.ID), Hash: hash(secret)})
		if err == nil {
			_, err = tx.InsertKey(ctx, key.row())
		}
		return err
	})
}

func (key Key) row() query.InsertKeyParams {
	return query.InsertKeyParams{
		ID: string(key.ID), Hash: hash(key.Secret), Arena: string(key.Arena), Owner: key.Owner, Role: string(key.Role),
		Internal: key.Internal, CreatedAt: key.CreatedAt.UnixMilli(),
		RequestsPerMinute: toColumn(key.RequestsPerMinute), SubmissionsPerDay: toColumn(key.SubmissionsPerDay),
		ActiveSubmissions: toColumn(key.ActiveSubmissions),
	}
}

func keyOf(row query.Key) Key {
	return Key{
		ID: KeyID(row.ID), Arena: Arena(row.Arena), Owner: row.Owner, Role: Role(row.Role), Internal: row.Internal, CreatedAt: time.UnixMilli(row.CreatedAt).UTC(),
		Overrides: Overrides{
			RequestsPerMinute: fromColumn(row.RequestsPerMinute), SubmissionsPerDay: fromColumn(row.SubmissionsPerDay),
			ActiveSubmissions: fromColumn(row.ActiveSubmissions),
		},
	}
}

// Authenticate returns the caller who holds secret.
func (k *Keys) Authenticate(ctx context.Context, secret string) (Caller, error) {
	hashed := hash(secret)
	return k.holders.Read(k.db, hashed, func() (Caller, error) {
		row, err := k.db.KeyByHash(ctx, hashed)
		if store.Absent(err) {
			return Caller{}, fault.New(fault.Unauthenticated, "bad_key", "the key is unknown or revoked").
				WithHint("ask an admin for a new one")
		}
		return k.holder(keyOf(row)), err
	})
}

func (k *Keys) holder(key Key) Caller {
	return Caller{Arena: key.Arena, Owner: key.Owner, Role: key.Role, Internal: key.Internal, Key: key.ID, Limits: key.over(k.usualFor(key.Role))}
}

func (k *Keys) usualFor(role Role) Limits {
	if role == Admin {
		return Limits{}
	}
	return k.usual
}

// Revoke ends a key that [Keys.List] would show, and its sessions, at once. Revoking it again changes nothing.
func (k *Keys) Revoke(ctx context.Context, by Caller, id KeyID) error {
	return k.db.Write(ctx, func(tx store.Tx) error {
		live, err := tx.KeyByID(ctx, string(id))
		if err != nil && !store.Absent(err) {
			return err
		}
		found, err := tx.RevokeKey(ctx, query.RevokeKeyParams{ID: string(id), Arena: string(by.Arena), InAllArenas: by.Arena == DefaultArena})
		if err == nil && found == 0 {
			return fault.New(fault.NotFound, "key_not_found", "no key has that id").WithHint("`gauntlet keys list` shows the ids")
		}
		if err != nil || live.ID == "" {
			return err
		}
		return keyOf(live).record(ctx, tx, "revoked", by)
	})
}
