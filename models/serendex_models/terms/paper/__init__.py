"""Ma, Tanigawa and Murata, "Retrieval Term Prediction Using Deep Learning Methods", as published."""
