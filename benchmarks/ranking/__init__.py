"""How well the searches rank: the boost, `similar` and rescued searches."""
