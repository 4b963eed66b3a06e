"""`cohorte demo`: a small project, scripted agents, and the real engine."""
