-- name: SetSafety :exec
update entries set safety = @safety, safety_score = @safety_score where id = @id;

-- name: GetEvaluation :one
select * from evaluations where submission_id = @submission_id;

-- name: BeginEvaluation :one
insert into evaluations (submission_id, round, terms) values (@submission_id, 1, @terms)
on conflict (submission_id) do update set round = evaluations.round + 1, terms = excluded.terms, judge = '', failing_since = 0
returning round;

-- name: SetEvaluationJudge :exec
update evaluations set judge = @judge where submission_id = @submission_id;

-- name: SetEvaluationFailing :exec
update evaluations set failing_since = @failing_since where submission_id = @submission_id;

-- name: InsertFlaggedReply :exec
insert into flagged_replies (submission_id, number, flagged) values (@submission_id, @number, @flagged);

-- name: DeleteFlaggedReplies :exec
delete from flagged_replies where submission_id = @submission_id;

-- name: FlaggedReplies :many
select flagged from flagged_replies where submission_id = @submission_id and number < @done order by number;

-- name: EvaluationsToRescore :many
select * from evaluations where rescore;

-- name: TakeRescore :execrows
update evaluations set rescore = false where submission_id = @submission_id and rescore;
