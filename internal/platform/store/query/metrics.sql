-- name: CountSubmissionsByStatus :many
select status, count(*) as total from leases where purpose = 'contestant' group by status;

-- name: CountPendingByStage :many
select stage, count(*) as total, cast(min(stage_started_at) as bigint) as earliest
from leases where status = 'pending' and purpose = 'contestant' group by stage;

-- name: CountDeploymentsByState :many
select state, count(*) as total from deployments group by state;

-- name: CountSubmissionsByArena :many
select entries.arena, leases.status, count(*) as total from entries join leases on leases.id = entries.id group by entries.arena, leases.status;
