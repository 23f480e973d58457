"""The five services of the ring, and the gateway in front of them."""
