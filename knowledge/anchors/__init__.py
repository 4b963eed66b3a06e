"""Comments as anchors: what they name, whether they still hold, and where they are missed."""
