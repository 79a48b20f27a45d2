-- name: PutHold :exec
insert into holds (holder, kind, resource) values (@holder, @kind, @resource)
on conflict (holder, kind, resource) do update set evictable = false;

-- name: SetHoldsEvictable :exec
update holds set evictable = @evictable where holder = @holder;

-- name: ReleaseHolds :exec
delete from holds where holder = @holder;

-- name: FirmlyHeld :many
select distinct resource from holds where kind = @kind and not evictable;

-- name: EngineHolds :many
select holds.resource, holds.holder, holds.evictable
from holds join leases on leases.id = holds.holder join deployments on deployments.id = holds.resource
where holds.kind = 'deployment' and deployments.state <> 'failed'
order by leases.changed_at, leases.seq;

-- name: AddHold :execrows
insert into holds (holder, kind, resource) values (@holder, @kind, @resource) on conflict do nothing;
