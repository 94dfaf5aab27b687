"""The steps that read the ledger."""
