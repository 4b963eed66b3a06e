"""The dashboard's server: the page, the feed, and JSON-RPC on a websocket."""
