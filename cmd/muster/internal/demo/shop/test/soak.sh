#!/bin/sh
# soak.sh FROM TO places an order at each of those seconds, and checks its number.
for part in lib/*.sh; do . "./$part"; done

second=$1
while [ "$second" -le "$2" ]; do
  sleep "${SHOP_PAUSE:-0}"
  number=$(ORDER_CLOCK=$second place_order assam)
  if [ "$number" -ne "$second" ]; then
    echo "FAIL  second $second: order number $number is taken"
    exit 1
  fi
  second=$((second + 1))
done
echo "ok    seconds $1 to $2"
