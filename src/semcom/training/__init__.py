"""What all training shares: the folder of a trained system, the loop, and the device."""
