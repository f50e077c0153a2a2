"""`decimal.Decimal`, for finite numbers of up to 38 digits."""
