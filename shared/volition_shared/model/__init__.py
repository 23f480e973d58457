"""The language model, on a short lead.

A core starts a job; its runner words a `Consultation`, and the `Adviser` puts it to the model:
within the budget, at most twice, and on the record. Cores import `consultation` and `jobs` only.
"""
