#!/bin/sh
for part in price cart discount session orders; do . "./lib/$part.sh"; done

command=$1
shift
case $command in
price) price_of "$1" ;;
total) cart_total "$@" ;;
order) require_session "$SHOP_TOKEN" && place_order "$@" ;;
refund) refund_order "$1" ;;
*) echo "usage: shop.sh price|total|order|refund" >&2 && exit 2 ;;
esac
