-- PutDeployment also locks an existing row, so that it cannot go before the caller's hold is written.
-- name: PutDeployment :one
insert into deployments (id, artifact_key, slots, context_tokens, site, placement, state, changed_at)
values (@id, @artifact_key, @slots, @context_tokens, @site, @placement, @state, @now)
on conflict (id) do update set slots = deployments.slots
returning *;

-- name: LockDeployment :exec
update deployments set slots = slots where id = @id;

-- name: GetDeployment :one
select * from deployments where id = @id;

-- name: CoveringDeployment :one
select * from deployments
where site = @site and artifact_key = @artifact_key and slots >= @slots and context_tokens >= @context_tokens and state <> 'failed'
order by id
limit 1;

-- name: ListDeployments :many
select sqlc.embed(deployments),
    (select count(*) from holds where kind = 'deployment' and resource = deployments.id) as holds,
    cast(coalesce((
        select min(id) from leases join holds on holds.holder = leases.id where is_primary and resource = deployments.id
    ), '') as text) as primary_lease
from deployments
order by id;

-- name: UpdateDeployment :exec
update deployments
set placement = @placement, state = @state, url = @url, waiting = @waiting, last_words = @last_words, proven = @proven, deaths = @deaths, changed_at = @changed_at
where id = @id;

-- name: DeleteUnheldDeployment :exec
delete from deployments
where id = @id and not exists (select 1 from holds where kind = 'deployment' and resource = @id);

-- name: SetStuck :exec
update deployments set stuck = @stuck where id = @id;

-- name: DeploymentsForWork :many
select distinct holds.resource
from holds join leases on leases.id = holds.holder
where holds.kind = 'deployment' and (leases.purpose <> 'contestant' or leases.status = 'pending');
