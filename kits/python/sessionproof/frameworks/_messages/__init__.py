"""Each framework's kinds of message, as its agents and models really make them."""
