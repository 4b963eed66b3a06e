"""What every view shows, as operations that only read, and what tells a view to read again."""
