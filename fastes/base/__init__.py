"""What every layer uses: types, argument checks, error messages, display and parallel work."""
