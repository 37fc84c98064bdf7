"""How both passes weigh their scores."""
