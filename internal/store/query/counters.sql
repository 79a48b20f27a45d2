-- name: NextNumber :one
insert into counters (name, value) values (@name, 1)
on conflict (name) do update set value = counters.value + 1
returning value;

-- name: LastNumber :one
select cast(coalesce(max(value), 0) as bigint) from counters where name = @name;
