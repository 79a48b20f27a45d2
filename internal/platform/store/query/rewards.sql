-- name: GetReward :one
select * from rewards where version = @version;

-- name: DefaultReward :one
select cast(coalesce(max(version), 0) as bigint) from rewards where arena = @arena and default_over = @setting;

-- name: ListRewards :many
select * from rewards where arena = @arena and version > @after order by version limit @row_limit;

-- name: RewardInTraining :one
select version from rewards where arena = @arena and status = 'training';

-- name: StartReward :one
insert into rewards (version, status, embedder, started_at, arena)
values ((select coalesce(max(r.version), 0) + 1 from rewards as r), 'training', @embedder, @started_at, @arena)
on conflict do nothing
returning version;

-- name: NoteReward :execrows
update rewards set note = @note where version = @version and status = 'training';

-- name: FailReward :exec
update rewards set status = 'failed', note = @note where version = @version and status = 'training';

-- name: FinishReward :exec
update rewards set status = 'trained', note = @note, embedder = @embedder, head = @head, report = @report, default_over = @default_over
where version = @version and status = 'training';

-- name: DemoteReward :exec
update rewards set default_over = '', note = @note where version = @version and default_over <> '';
