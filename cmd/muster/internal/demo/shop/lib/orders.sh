# place_order SKU... records an order, and prints its number.
place_order() {
  number=$((${ORDER_CLOCK:-0} % 60))
  echo "$number $(cart_total "$@")" >>"${TMPDIR:-/tmp}/orders"
  echo "$number"
}

# refund_order NUMBER records a refund.
refund_order() {
  echo "$1 refunded" >>"${TMPDIR:-/tmp}/orders"
}
