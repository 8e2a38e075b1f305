#!/bin/sh
# Runs the named suites, or all of them. SHOP_PAUSE slows each check, in seconds.
for part in lib/*.sh; do . "./$part"; done

passed=0 failed=0
check() {
  sleep "${SHOP_PAUSE:-0}"
  if [ "$2" = "$3" ]; then
    passed=$((passed + 1)) && echo "ok    $1"
  else
    failed=$((failed + 1)) && echo "FAIL  $1: got $2, want $3"
  fi
}

[ $# -gt 0 ] || set -- price discount
for suite in "$@"; do . "./test/${suite}_test.sh"; done
echo "$passed ok, $failed failing"
[ "$failed" -eq 0 ]
