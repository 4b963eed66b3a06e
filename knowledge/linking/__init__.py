"""From a call as it is written to the definition that it means."""
