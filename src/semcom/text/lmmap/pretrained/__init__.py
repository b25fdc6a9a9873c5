"""`lm-map` with a pretrained language model: inside its search, or as a second opinion on an ordinary burst."""
