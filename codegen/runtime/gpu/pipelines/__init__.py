"""Entry points, and the pipelines that are made from them."""
