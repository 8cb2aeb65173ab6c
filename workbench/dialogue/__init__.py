"""Conversations with a database: state, generation, clarification and fine-tuning."""
