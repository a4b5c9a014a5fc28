"""`--to` and `--rollback`: copying a live index and swapping the copy in."""
