"""From files to values that can say what is wrong with them."""
