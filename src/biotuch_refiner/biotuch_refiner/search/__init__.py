"""What touches what: the candidates, their trials, and the choice among them."""
