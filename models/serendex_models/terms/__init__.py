"""Term suggestion: a stacked denoising autoencoder that turns a description into search terms."""
