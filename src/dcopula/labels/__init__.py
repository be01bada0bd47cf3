"""Labels: calendars, matching two inputs, and each output variable declared once."""
