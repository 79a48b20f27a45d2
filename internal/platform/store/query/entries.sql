-- name: InsertEntry :exec
insert into entries (id, seq, kind, name, model_group, owner, internal, idempotency_key, recipe_sent, created_at, arena)
values (@id, @seq, @kind, @name, @model_group, @owner, @internal, @idempotency_key, @recipe_sent, @now, @arena);

-- name: InsertStanding :exec
insert into standings (submission_id) values (@submission_id);

-- name: InsertImport :exec
insert into imports (entry_id, name, fingerprint, reason, imported_at) values (@entry_id, @name, @fingerprint, @reason, @now);

-- name: GetSubmission :one
select sqlc.embed(entries), sqlc.embed(standings), sqlc.embed(leases)
from entries join standings on standings.submission_id = entries.id join leases on leases.id = entries.id
where entries.id = @id;

-- name: GetImported :one
select sqlc.embed(entries), sqlc.embed(standings), sqlc.embed(imports)
from entries join standings on standings.submission_id = entries.id join imports on imports.entry_id = entries.id
where entries.id = @id;

-- name: ListSubmissions :many
select entries.id from entries left join leases on leases.id = entries.id
where arena = @arena and entries.seq < @before
  and (cast(@owner as text) = '' or owner = @owner)
  and (cast(@status as text) = '' or coalesce(leases.status, 'torndown') = @status)
  and (kind = 'imported' and cast(@imported as boolean) or kind <> 'imported' and cast(@submitted as boolean))
order by entries.seq desc
limit @row_limit;

-- name: SubmissionsInAllArenas :many
select id from leases where status = @status and purpose = 'contestant' order by seq desc;

-- In these two, the || keeps the plan to the name, and off the arena's index.
-- name: NameInUse :one
select exists (select 1 from entries where id = @id or name = @id and arena || '' = cast(@arena as text) and kind <> 'imported');

-- name: NameOwner :one
select owner from entries where (name = @name or id = @name) and arena || '' = cast(@arena as text) and kind <> 'imported' order by seq limit 1;

-- name: SubmissionByIdempotencyKey :one
select id, recipe_sent from entries where arena = @arena and owner = @owner and idempotency_key = @idempotency_key and idempotency_key <> '';

-- name: SetChampion :exec
update entries set champion = @champion where id = @id;

-- name: ChampionID :one
select id from entries where arena = @arena and champion;

-- FormerChampions are those that may still have an engine, the latest first.
-- name: FormerChampions :many
select entries.id from events join entries on entries.id = events.submission_id join leases on leases.id = entries.id
where events.arena = @arena and events.kind = 'champion' and not champion and not withheld and status in ('deployed', 'inactive')
group by entries.id
order by max(events.id) desc;

-- name: SetWithheld :exec
update entries set withheld = @withheld where id = @id;

-- name: WithheldSubmissions :many
select entries.id from entries join leases on leases.id = entries.id where status = 'deployed' and withheld order by entries.seq;

-- name: SubmissionsCalled :many
select id from entries where arena = @arena and kind <> 'imported' and (id = @name or name = @name and name <> '' or champion and @name = cast('champion' as text))
order by id = @name desc, seq desc;
