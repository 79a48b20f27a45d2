-- An engine or an artifact is described by the first lease that was given those weights.

-- name: DescribeEngines :many
select sqlc.embed(deployments), cast(coalesce(first.recipe, '{}') as text) as recipe
from deployments
left join leases as first on first.seq = (select min(seq) from leases as user_of where user_of.artifact_key = deployments.artifact_key)
order by deployments.id;

-- name: EngineHolders :many
select holds.resource, holds.holder, holds.evictable, leases.is_primary as champion
from holds join leases on leases.id = holds.holder
where holds.kind = 'deployment'
order by leases.seq;

-- name: LargestArtifacts :many
select largest.key, largest.bytes, largest.used_at,
    (select count(*) from holds where holds.kind = 'artifact' and resource = largest.key) as holds,
    cast(coalesce(first.recipe, '{}') as text) as recipe, cast(coalesce(nullif(first.weights, ''), '{}') as text) as model
from (select key, bytes, used_at from artifacts order by bytes desc, key limit @row_limit) as largest
left join leases as first on first.seq = (select min(seq) from leases as user_of where user_of.artifact_key = largest.key)
order by largest.bytes desc, largest.key;

-- name: ArtifactBytes :one
select cast(coalesce(sum(bytes), 0) as bigint) from artifacts;

-- name: LatestEvents :many
select * from events order by id desc limit @row_limit;
