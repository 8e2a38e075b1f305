# price_of SKU prints the price in cents.
price_of() {
  while read -r sku cents _; do
    if [ "$sku" = "$1" ]; then
      echo "$cents"
      return
    fi
  done <data/prices.txt
  echo "no such item: $1" >&2
  return 1
}
