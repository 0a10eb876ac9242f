"""The live page: a small HTTP server, and the page itself in `page/`."""
