// Package grid is the commands of muster-grid: serving, joining, and the link. Its parts are below it:
//
//	wire    what members and the hub say to each other
//	store   what the hub keeps in JetStream
//	hub     who may append to which run
//	embedded  the NATS server inside a hub
//	member  a member's identity and connection, its renewals and its ledgers
//	ship    sending logs and code to the hub, and fetching them
//	link    a state folder's roster and mirrors, and the errands that muster gives it
//	host    the seats in which granted runs work
package grid
