# discounted CENTS PERCENT prints the price after the discount.
discounted() {
  echo $(($1 * (100 - $2) / 100))
}
