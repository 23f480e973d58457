"""Measures a model's extraction against labelled cases."""
