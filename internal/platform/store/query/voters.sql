-- name: MoveVotersVotes :exec
update votes set app = @new_app where arena = @arena and app = @app and voter = @voter;

-- name: MoveVotersTallies :exec
update voter_tallies set app = @new_app where arena = @arena and app = @app and voter = @voter;

-- name: MoveVotersTrials :exec
update trial_voters set app = @new_app
where app = @app and voter = @voter and trial_id in (select trials.id from trials join entries on entries.id = trials.challenger where arena = @arena);
