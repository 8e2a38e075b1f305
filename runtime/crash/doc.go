// Package crash holds only tests: a fleet gets random verbs from several processes, while runners,
// agents' programs, senders and dashboards are killed. Then its logs must add up, and nothing be left.
// Some of the runs are sandboxed. Beside that, a mission must land each task once while its runners and its merge
// queue are killed, and an attached run must keep a person's turns however its screen is cut.
//
// "make test" runs it briefly. "make soak" makes 1,000 kills, and "make soak-agents" adds the real agent CLIs,
// which attaching needs.
package crash
