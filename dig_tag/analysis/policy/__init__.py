"""Learning which agent to route work to, from the decisions in stored runs."""
