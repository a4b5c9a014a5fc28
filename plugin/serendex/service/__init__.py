"""The HTTP service behind `serendex serve`."""
