-- name: CountSubmissionsByStatus :many
select status, count(*) as total from submissions where kind not in ('scorer', 'imported') group by status;

-- name: CountPendingByStage :many
select stage, count(*) as total, cast(min(stage_started_at) as bigint) as earliest
from submissions where status = 'pending' and kind <> 'scorer' group by stage;

-- name: CountDeploymentsByState :many
select state, count(*) as total from deployments group by state;
