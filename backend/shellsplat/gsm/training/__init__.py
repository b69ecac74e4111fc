"""Training against discriminators, as in the GSM paper."""
