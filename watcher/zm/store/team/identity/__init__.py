"""Who may sign in to a team server: users, teams, tokens and OAuth clients."""
