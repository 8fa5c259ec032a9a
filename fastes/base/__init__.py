"""What every layer uses: array types, checks, errors, display and parallel work."""
