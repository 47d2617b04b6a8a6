"""Language models as judges: prompts, providers, and the record of what was asked and paid."""
