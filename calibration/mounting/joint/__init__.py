"""Every sensor and every kind of evidence in one least-squares problem, with one covariance."""
