"""The numbers behind each stop of a slider. No markup."""
