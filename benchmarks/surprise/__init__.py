"""How good the surprise scores are."""
