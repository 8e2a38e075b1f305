check "one price" "$(price_of sencha)" 899
check "the same price again" "$(price_of sencha)" 899
check "an unknown item" "$(price_of coffee 2>&1)" "no such item: coffee"
check "a cart" "$(cart_total sencha teapot sencha)" 4797
