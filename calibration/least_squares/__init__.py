"""The one least-squares core: robust, sparse, and with a covariance for every result."""
