"""What people and programs call. No rules live here."""
