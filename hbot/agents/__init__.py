"""Options, controllers, terminations and the executor that runs them."""
