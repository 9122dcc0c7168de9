"""One device each. Bytes or vendor calls in, typed records out."""
