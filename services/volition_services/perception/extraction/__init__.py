"""`extract`: the model reads text. `readings` is in the core; `runner` is the slow work."""
