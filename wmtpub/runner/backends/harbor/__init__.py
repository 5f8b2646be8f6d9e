"""Harbor as an executor: Harbor runs the agent, and wmtpub grades the resulting workspace."""
