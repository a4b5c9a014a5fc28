"""The mathematics of Serendex: text, surprise and term models. It knows no cluster."""
