package model

// RefusedPosts counts the posts to one cluster's address that the webhook answered with one status.
type RefusedPosts struct {
	// Cluster is what the address named, which anyone may choose. It is empty if that was no cluster's name.
	Cluster string
	Status  int
	Posts   int64
	// At, Reason and Sender are those of the latest.
	At             Micros
	Reason, Sender string
}

// Receipts is what has come of one cluster's sending.
type Receipts struct {
	Cluster string
	// Newest is the minute, or long ago the hour, of its newest request that is not dated in the future. It is zero for none.
	Newest Micros
	// Ahead is the hour or minute of its last request that is dated in the future, or zero.
	Ahead Micros
	// Rejected counts its events that could not be read, or expired unread.
	Rejected int64
	Refused  []RefusedPosts
}
