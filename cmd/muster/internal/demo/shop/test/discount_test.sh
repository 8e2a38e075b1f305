check "no discount" "$(discounted 899 0)" 899
check "half of an even price" "$(discounted 650 50)" 325
check "15% off an oolong" "$(discounted 1249 15)" 1062
check "10% off a rooibos" "$(discounted 475 10)" 428
check "everything free" "$(discounted 2999 100)" 0
