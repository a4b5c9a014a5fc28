"""The surprise score: training, scoring, explaining and evaluating."""
