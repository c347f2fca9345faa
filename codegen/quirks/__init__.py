"""Where the tools that we build on depart from the specifications.

This is all that the generator knows of them: reread it at each of their releases.
"""
