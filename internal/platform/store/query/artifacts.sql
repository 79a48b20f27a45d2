-- name: PutArtifact :exec
insert into artifacts (key, weights, bytes, used_at) values (@key, @weights, @bytes, @now)
on conflict (key) do update set weights = excluded.weights, bytes = excluded.bytes, used_at = excluded.used_at;

-- name: GetArtifact :one
select * from artifacts where key = @key;

-- name: TouchArtifact :exec
update artifacts set used_at = @now where key = @key;

-- name: ListArtifacts :many
select sqlc.embed(artifacts),
    (select count(*) from holds where kind = 'artifact' and resource = artifacts.key) as holds,
    (select count(*) from deployments where artifact_key = artifacts.key) as deployments
from artifacts
order by used_at, key;

-- name: DeleteUnheldArtifact :execrows
delete from artifacts
where key = @key and not exists (select 1 from holds where kind = 'artifact' and resource = @key);

-- name: StartRemoval :exec
insert into artifact_removals (key)
select cast(@key as text)
where not exists (select 1 from artifacts where key = @key)
  and not exists (select 1 from holds where kind = 'artifact' and resource = @key and not evictable)
on conflict do nothing;

-- name: ListRemovals :many
select key from artifact_removals order by key;

-- name: EndRemoval :exec
delete from artifact_removals where key = @key;

-- name: FirstUserOfArtifact :one
select id from leases where artifact_key = @key order by seq limit 1;

-- name: FirmHoldersOfArtifact :many
select holder from holds join leases on leases.id = holds.holder
where holds.kind = 'artifact' and resource = @key and not evictable
order by seq;
