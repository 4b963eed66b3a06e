"""Calling any operation by name, with JSON: for JSON-RPC, and for other front ends that live long."""
