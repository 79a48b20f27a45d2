-- +goose Up

-- Why a replica wants an engine restarted, though it passes its health checks.
alter table deployments add column stuck text not null default '';

create index submissions_by_name on submissions (name, seq);

-- Once there has been a champion, the title is never vacant.
update submissions set champion = true
where id = (select submission_id from events where kind = 'champion' order by id desc limit 1)
  and not exists (select 1 from submissions as holder where holder.champion);
