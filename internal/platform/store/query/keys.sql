-- name: InsertKey :execrows
insert into keys (id, hash, owner, role, internal, created_at, requests_per_minute, submissions_per_day, active_submissions, arena)
values (@id, @hash, @owner, @role, @internal, @created_at, @requests_per_minute, @submissions_per_day, @active_submissions, @arena)
on conflict do nothing;

-- name: ForgetKeyUnlessHash :exec
delete from keys where id = @id and hash <> @hash;

-- name: KeyByHash :one
select * from keys where hash = @hash and not revoked;

-- name: KeyByID :one
select * from keys where id = @id and not revoked;

-- name: ListKeys :many
select * from keys where id > @after and not revoked and (arena = @arena or cast(@in_all_arenas as boolean)) order by id limit @row_limit;

-- name: RevokeKey :execrows
update keys set revoked = true where id = @id and (arena = @arena or cast(@in_all_arenas as boolean));
