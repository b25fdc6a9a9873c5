"""iSAC: a destination learns a rule from the scores that the source gives to its guesses."""
