"""Web frameworks: which calls, decorators and attributes declare a route."""
