"""What the screens remember between actions. Nothing here draws."""
