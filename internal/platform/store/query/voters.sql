-- name: MoveVotersVotes :exec
update votes set app = @new_app where app = @app and voter = @voter;

-- name: MoveVotersTallies :exec
update voter_tallies set app = @new_app where app = @app and voter = @voter;

-- name: MoveVotersTrials :exec
update trial_voters set app = @new_app where app = @app and voter = @voter;
