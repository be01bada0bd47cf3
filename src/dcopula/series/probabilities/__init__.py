"""What a fitted copula says of thresholds and steps."""
