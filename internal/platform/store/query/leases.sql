-- name: InsertLease :exec
insert into leases (id, seq, purpose, task, dialect, recipe, reward) values (@id, @seq, @purpose, @task, @dialect, @recipe, @reward);

-- name: GetLease :one
select * from leases where id = @id;

-- name: PendingLeases :many
select id from leases where status = 'pending' order by seq limit @row_limit;

-- name: SetStatus :exec
update leases
set status = @status, status_reason = @status_reason, changed_at = @now, run = run + 1, waiting_reason = '', progress = '', admission = ''
where id = @id;

-- name: SetStage :exec
update leases
set stage = @stage, stage_started_at = @now, heartbeat_at = @now, waiting_reason = '', progress = '', admission = '', relayed_job = ''
where id = @id;

-- name: SetStageTimes :exec
update leases set stage_times = @stage_times where id = @id;

-- name: SetWaitingReason :exec
update leases set waiting_reason = @waiting_reason where id = @id;

-- name: SetProgress :exec
update leases set progress = @progress, waiting_reason = '' where id = @id;

-- name: SetHeartbeat :exec
update leases set heartbeat_at = @now where id = @id;

-- name: SetStress :exec
update leases set stress = @stress, median_latency = @median_latency where id = @id;

-- name: SetModel :exec
update leases set recipe = @recipe, reward = @reward, weights = @weights, members = @members, parameters = @parameters where id = @id;

-- name: SetArtifactKey :exec
update leases set artifact_key = @artifact_key where id = @id;

-- name: SetDeploymentID :exec
update leases set deployment_id = @deployment_id where id = @id;

-- name: SetPrimary :exec
update leases set is_primary = @is_primary where id = @id;

-- name: SetAdmission :exec
update leases set admission = @admission, site = @site where id = @id;

-- name: CountActiveLeases :many
select purpose, stage, admission, site, count(*) as total, count(*) filter (where seq < @seq) as older
from leases where status in ('pending', 'deployed')
group by purpose, stage, admission, site;

-- name: PendingOnDeployment :many
select id, seq, stage from leases where status = 'pending' and deployment_id = @deployment_id order by seq desc;

-- name: GetRelayed :one
select relayed_job, relayed_lines from leases where id = @id;

-- name: SetRelayed :exec
update leases set relayed_job = @relayed_job, relayed_lines = @relayed_lines where id = @id;

-- name: ContestantsOnFailedDeployments :many
select leases.id, leases.run, deployments.last_words
from leases join holds on holds.holder = leases.id and holds.kind = 'deployment' join deployments on deployments.id = holds.resource
where leases.status = 'deployed' and purpose = 'contestant' and deployments.state = 'failed';

-- name: InactiveSince :many
select id from leases where status = 'inactive' and purpose = 'contestant' and not is_primary and changed_at <= @before order by changed_at;

-- UnsettledScorers are not torn down though nothing holds them; or are held, and have lost their engine or been stopped for a while.
-- name: UnsettledScorers :many
select id, exists (select 1 from holds where holds.kind = 'scorer' and resource = leases.id) as held
from leases
where purpose = 'scorer' and case
    when not exists (select 1 from holds where holds.kind = 'scorer' and resource = leases.id) then status in ('pending', 'deployed', 'inactive')
    when status = 'deployed' then exists (select 1 from deployments where deployments.id = deployment_id and state = 'failed')
    else status <> 'pending' and leases.changed_at <= @before
end;

-- name: UnpinnedLeases :many
select id from leases where recipe || reward || members like '%"endpoint":{%' and recipe || reward || members not like '%"pin":{%';

-- name: PutHubToken :exec
insert into hub_tokens (lease_id, token) values (@lease_id, @token)
on conflict (lease_id) do update set token = excluded.token;

-- name: GetHubToken :one
select cast(coalesce(max(token), '') as text) from hub_tokens where lease_id = @lease_id;

-- name: EraseHubToken :execrows
delete from hub_tokens where lease_id = @lease_id;
