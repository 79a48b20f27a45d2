-- name: PutArtifact :exec
insert into artifacts (key, weights, bytes, created_at) values (@key, @weights, @bytes, @created_at)
on conflict (key) do update set weights = excluded.weights, bytes = excluded.bytes, created_at = excluded.created_at;

-- name: GetArtifact :one
select * from artifacts where key = @key;

-- name: ArtifactKeys :many
select key from artifacts;
