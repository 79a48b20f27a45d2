-- name: NextNumber :one
insert into counters (name, value) values (@name, 1)
on conflict (name) do update set value = counters.value + 1
returning value;

-- name: LastNumber :one
select cast(coalesce(max(value), 0) as bigint) from counters where name = @name;

-- LockCounter is FOR UPDATE in a form that SQLite accepts too.
-- name: LockCounter :exec
insert into counters (name, value) values (@name, 0) on conflict (name) do update set value = counters.value;

-- SettleNumber returns the counter's value, which is the given one if it had none.
-- name: SettleNumber :one
insert into counters (name, value) values (@name, @value)
on conflict (name) do update set value = counters.value
returning value;

-- MoveNumber changes the counter only if it still has the value that its caller read.
-- name: MoveNumber :execrows
insert into counters (name, value) values (@name, @value)
on conflict (name) do update set value = excluded.value where counters.value = @was;
