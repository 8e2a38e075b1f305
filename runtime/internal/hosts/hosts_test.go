package hosts

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/agent-muster/muster/artifacts"
	"github.com/agent-muster/muster/config"
)

func TestTheMostExactRuleDecides(t *testing.T) {
	gate := Gate{Policy: artifacts.Sandbox{
		Hosts: Rules{
			"*": "ask", "*.example.com": "allow", "ads.example.com": "deny", "db.example.com:5432": "allow", "any.example.org:*": "allow", "[2001:db8::1]:22": "ask",
		},
		ProjectHosts: Rules{"cdn.example.com": "ask", "other.example.net": "allow", "*:25": "ask"},
	}}
	for address, want := range map[string]config.Action{
		"www.example.com:443": config.Allow, "example.com:443": config.Ask, "notexample.com:80": config.Ask, "www.example.com:8080": "",
		"ads.example.com:443": config.Deny, "ADS.example.com.:0443": config.Deny, "db.example.com:5432": config.Allow, "any.example.org:9": config.Allow,
		"cdn.example.com:443": config.Ask, "other.example.net:443": config.Ask, "mail.example.com:25": "", "[2001:DB8:0::1]:22": config.Ask,
	} {
		host, port, ok := normalize(address)
		if got := gate.decide(host, port); !ok || got != want {
			t.Errorf("%s gets %q, want %q", address, got, want)
		}
	}
}

func TestOnlyPublicAddressesAreReachedUnnamed(t *testing.T) {
	for _, address := range []string{"127.0.0.9", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.100.1.1", "0.0.0.0", "::1", "fd00::1", "fe80::1", "64:ff9b::a00:1", "224.0.0.1"} {
		if !isInternal(netip.MustParseAddr(address)) {
			t.Errorf("%s counts as public", address)
		}
	}
	if isInternal(netip.MustParseAddr("203.0.113.7")) {
		t.Error("a public address counts as internal")
	}
	rules, address := Rules{"*:*": "allow", "10.0.0.5:5432": "allow", "10.0.0.5": "deny"}, netip.MustParseAddr("10.0.0.5")
	if !rules.Names(address, "5432") || rules.Names(address, "443") || rules.Names(address, "22") {
		t.Error("the address is named for another port than its rule's")
	}
}

func FuzzAHostHasOneSpelling(f *testing.F) {
	for _, seed := range []string{"Example.COM.:443", "2130706433:80", "0x7f.1:80", "[::ffff:10.0.0.1]:80", "[fe80::1%eth0]:80", "a\nb:80", ":80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		host, _, ok := normalize(address)
		_, notLiteral := netip.ParseAddr(host)
		last := host[strings.LastIndexByte(host, '.')+1:]
		if ok && (strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789._-:") != "" || notLiteral != nil && (last == "" || last[0] < 'a')) {
			t.Fatalf("%q gives the host %q", address, host)
		}
	})
}
