-- name: OthersSubmittedSince :many
select created_at from submissions
where owner = @owner and id <> @id and kind not in ('scorer', 'imported') and created_at > @since
order by created_at desc;

-- name: CountOthersActive :one
select count(*) from submissions
where owner = @owner and id <> @id and kind <> 'scorer' and status in ('pending', 'deployed');

-- name: CountOthersPending :one
select count(*) from submissions where status = 'pending' and kind <> 'scorer' and id <> @id;
