-- name: SubmissionsNamed :many
select id from entries where name = @name and name <> '' order by seq desc;
