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

-- name: CountPending :one
select count(*) from leases where status = 'pending';

-- name: NameOfLease :one
select cast(coalesce(entries.name, compared.name, '') as text) as name, cast(coalesce(entries.arena, comparisons.arena, '') as text) as arena,
    cast(coalesce(compared.comparison_id, '') as text) as comparison_id
from leases
left join entries on entries.id = leases.id
left join comparison_models as compared on compared.lease_id = leases.id and entries.id is null
left join comparisons on comparisons.id = compared.comparison_id
where leases.id = @id and (leases.purpose = 'scorer' or entries.id is not null or comparisons.id is not null)
limit 1;

-- name: OwnerOfKey :one
select cast(coalesce(max(owner), '') as text) from keys where id = @id;
