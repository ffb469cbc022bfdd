"""logitlab: a lab for how a language model picks its next token."""
