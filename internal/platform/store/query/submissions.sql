-- name: InsertSubmission :exec
insert into submissions (id, seq, kind, name, model_group, owner, internal, idempotency_key, recipe_sent, recipe, dialect, task, reward, status, created_at, changed_at)
values (@id, @seq, @kind, @name, @model_group, @owner, @internal, @idempotency_key, @recipe_sent, @recipe, @dialect, @task, @reward, @status, @now, @now);

-- name: InsertStanding :exec
insert into standings (submission_id) values (@submission_id);

-- name: GetSubmission :one
select sqlc.embed(submissions), sqlc.embed(standings)
from submissions join standings on standings.submission_id = submissions.id
where id = @id;

-- name: NameInUse :one
select exists (select 1 from submissions where id = @id or name = @id and kind in ('basic', 'blend'));

-- name: SubmissionByIdempotencyKey :one
select id from submissions where owner = @owner and idempotency_key = @idempotency_key and idempotency_key <> '';

-- name: ListSubmissions :many
select sqlc.embed(submissions), sqlc.embed(standings)
from submissions join standings on standings.submission_id = submissions.id
where seq in (
    select s.seq from submissions as s
    where s.seq < @before and s.kind <> 'scorer'
      and (cast(@owner as text) = '' or s.owner = @owner)
      and (cast(@status as text) = '' or s.status = @status)
    order by s.seq desc
    limit @row_limit
)
order by seq desc;

-- name: PendingSubmissions :many
select sqlc.embed(submissions), sqlc.embed(standings)
from submissions join standings on standings.submission_id = submissions.id
where status = 'pending'
order by seq
limit @row_limit;

-- name: SetStatus :exec
update submissions
set status = @status, status_reason = @status_reason, changed_at = @now, run = run + 1, waiting_reason = '', progress = ''
where id = @id;

-- name: SetStage :exec
update submissions
set stage = @stage, stage_started_at = @now, heartbeat_at = @now, waiting_reason = '', progress = '', admission = '', relayed_job = ''
where id = @id;

-- name: SetStageTimes :exec
update submissions set stage_times = @stage_times where id = @id;

-- name: SetWaitingReason :exec
update submissions set waiting_reason = @waiting_reason where id = @id;

-- name: SetProgress :exec
update submissions set progress = @progress, waiting_reason = '' where id = @id;

-- name: SetHeartbeat :exec
update submissions set heartbeat_at = @now where id = @id;

-- name: SetStress :exec
update submissions set stress = @stress, median_latency = @median_latency where id = @id;

-- name: PinSubmission :exec
update submissions set recipe = @recipe, model = @model, parameters = @parameters where id = @id;

-- name: SetArtifactKey :exec
update submissions set artifact_key = @artifact_key where id = @id;

-- name: SetDeploymentID :exec
update submissions set deployment_id = @deployment_id where id = @id;

-- name: SubmissionsOnFailedDeployments :many
select submissions.id, submissions.run, deployments.last_words
from submissions join holds on holds.holder = submissions.id and holds.kind = 'deployment' join deployments on deployments.id = holds.resource
where submissions.status = 'deployed' and deployments.state = 'failed';

-- name: PutHubToken :exec
insert into hub_tokens (submission_id, token) values (@submission_id, @token)
on conflict (submission_id) do update set token = excluded.token;

-- name: GetHubToken :one
select cast(coalesce(max(token), '') as text) from hub_tokens where submission_id = @submission_id;

-- name: EraseHubToken :execrows
delete from hub_tokens where submission_id = @submission_id;

-- name: StressCheckAhead :one
select id from submissions
where status = 'pending' and deployment_id = @deployment_id and deployment_id <> ''
  and stage in ('Deployer', 'StressChecker') and seq < @seq
order by seq desc
limit 1;

-- name: SetChampion :exec
update submissions set champion = @champion where id = @id;

-- name: ChampionID :one
select id from submissions where champion;

-- name: InactiveSince :many
select id from submissions where status = 'inactive' and not champion and changed_at <= @before order by changed_at;

-- Occupants are the submissions that are deployed, or past the queue and on their way.
-- name: CountOccupants :one
select count(*) from submissions
where kind <> 'scorer' and (status = 'deployed'
    or status = 'pending' and (stage not in ('Uploader', 'UploaderAMD', 'Templater') or admission = 'admitted'));

-- name: SetAdmission :exec
update submissions set admission = @admission, site = @site where id = @id;

-- name: QueuedAhead :one
select count(*) as total, count(*) filter (where admission = '') as for_a_place,
    count(*) filter (where site = @site) as in_site,
    count(*) filter (where site = @site and admission = 'needs_memory') as for_memory
from submissions
where status = 'pending' and stage = 'Templater' and admission not in ('admitted', 'gathering') and kind <> 'scorer' and seq < @seq;

-- name: GetRelayed :one
select relayed_job, relayed_lines from submissions where id = @id;

-- name: SetRelayed :exec
update submissions set relayed_job = @relayed_job, relayed_lines = @relayed_lines where id = @id;

-- name: SetReward :exec
update submissions set reward = @reward where id = @id;

-- name: SetMembers :exec
update submissions set members = @members where id = @id;

-- name: SetWithheld :exec
update submissions set withheld = @withheld where id = @id;

-- name: WithheldSubmissions :many
select id from submissions where status = 'deployed' and withheld order by seq;

-- UnsettledScorers run though nothing holds them, or are held and have been stopped for a while.
-- name: UnsettledScorers :many
select id from submissions
where kind = 'scorer' and case
    when exists (select 1 from holds where holds.kind = 'scorer' and resource = submissions.id)
    then status not in ('pending', 'deployed') and changed_at <= @before
    else status in ('pending', 'deployed')
end;

-- name: UnpinnedSubmissions :many
select id from submissions
where kind in ('basic', 'blend') and recipe || reward || members like '%"endpoint":{%' and recipe || reward || members not like '%"pin":{%';

-- name: SetPins :exec
update submissions set recipe = @recipe, reward = @reward, members = @members where id = @id;

-- name: NameOwner :one
select owner from submissions where (name = @name or id = @name) and kind in ('basic', 'blend') order by seq limit 1;

-- FormerChampions are those that may still have an engine, the latest first.
-- name: FormerChampions :many
select submissions.id from events join submissions on submissions.id = events.submission_id
where events.kind = 'champion' and not champion and not withheld and status in ('deployed', 'inactive')
group by submissions.id
order by max(events.id) desc;
