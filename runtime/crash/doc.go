// Package crash holds only a test: a fleet gets random verbs from several processes, while runners,
// agents' programs, senders and dashboards are killed. Then its logs must add up, and nothing be left.
//
// "make test" runs it briefly. "make soak" makes 1,000 kills, and "make soak-agents" adds the real agent CLIs.
package crash
