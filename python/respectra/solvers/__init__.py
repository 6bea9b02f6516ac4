"""The numerical work of fitting."""
