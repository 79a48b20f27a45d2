package query

// Paged are the queries that walk a large table a page at a time, with the keys that they must seek by.
var Paged = map[string]string{
	listTallies: "(a,b,length_bucket)>", listVoterTallies: "(app,voter,a,b,length_bucket)>", votesAfter: "(voted_at,id)>", votesBefore: "(voted_at,id)<",
}
