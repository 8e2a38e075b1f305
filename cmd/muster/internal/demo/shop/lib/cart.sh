# cart_total SKU... prints the sum in cents.
cart_total() {
  total=0
  for item in "$@"; do
    cents=$(price_of "$item") || return
    total=$((total + cents))
  done
  echo "$total"
}
