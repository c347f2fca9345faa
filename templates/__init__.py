"""Jinja templates. They print numbers and never compute them."""
