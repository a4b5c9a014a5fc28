"""What jobs keep in the cluster: locks and records, and recovery from them."""
