"""The executor port on this machine: pooled worktrees and detached runners."""
