"""The ways to reach a person: Slack, a signed webhook, the desktop and a command."""
