"""What is known of the code and of past work: the graph, memory, briefings and drift."""
