-- name: OthersSubmittedSince :many
select created_at from entries
where owner = @owner and id <> @id and kind <> 'imported' and created_at > @since
order by created_at desc;

-- name: CountOthersActive :one
select count(*) from entries join leases on leases.id = entries.id
where owner = @owner and entries.id <> @id and status in ('pending', 'deployed');

-- name: CountOthersPending :one
select count(*) from leases where status = 'pending' and purpose = 'contestant' and id <> @id;
