"""What earlier releases shipped, for the weights folders that were made with them."""
