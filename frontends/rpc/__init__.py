"""JSON-RPC `cohorte/1`, on standard input and output and on the service's socket."""
