-- name: GetLiveTally :one
select cast(coalesce(max(tally), '') as text) from live_tallies where submission_id = @submission_id;

-- name: PutLiveTally :exec
insert into live_tallies (submission_id, tally) values (@submission_id, @tally)
on conflict (submission_id) do update set tally = excluded.tally;

-- name: SetLiveFigures :exec
update standings set live = @live where submission_id = @submission_id;

-- name: MeasuredReplies :many
select entry_id, finish_reason, seconds, first_token_seconds, cost from replies where conversation_id = @conversation_id and seconds is not null;
