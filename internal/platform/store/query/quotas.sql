-- name: OthersSubmittedSince :many
select e.created_at from entries as e where e.arena = @arena and e.owner = @owner and e.id <> @id and kind <> 'imported' and e.created_at > @since
union all
select c.created_at from comparisons as c where c.arena = @arena and c.owner = @owner and c.id <> @id and c.created_at > @since
order by created_at desc;

-- name: CountOthersActive :one
select cast((
    select count(*) from entries as e join leases on leases.id = e.id where e.arena = @arena and e.owner = @owner and e.id <> @id and status in ('pending', 'deployed')
) + (select count(*) from comparisons as c where c.arena = @arena and c.owner = @owner and c.id <> @id and state = 'running') as bigint);

-- name: CountOthersPending :one
select count(*) from leases where status = 'pending' and purpose = 'contestant' and id <> @id;
