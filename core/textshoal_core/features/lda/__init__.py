"""Topic mixtures from latent Dirichlet allocation."""
