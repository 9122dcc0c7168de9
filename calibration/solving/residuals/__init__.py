"""What views of a board add to a least-squares problem."""
