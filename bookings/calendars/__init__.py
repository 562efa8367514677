"""Reading and writing iCalendar (RFC 5545), in plain Python with no Django import."""
