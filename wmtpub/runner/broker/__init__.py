"""The broker: a loopback proxy that adds the API keys and is an agent's only network access (§4.2, §5.2)."""
