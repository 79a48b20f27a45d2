-- name: InsertLog :exec
insert into logs (submission_id, line, logged_at, level, entry)
values (@submission_id, @line, @logged_at, @level, @entry);

-- name: ListLogs :many
select * from logs where submission_id = @submission_id and line > @after order by line limit @row_limit;

-- name: LastLogs :many
select * from logs where submission_id = @submission_id order by line desc limit @row_limit;
