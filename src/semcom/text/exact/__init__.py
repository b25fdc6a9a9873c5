"""lm-exact: arithmetic coding under a prior, a check, a polar code, and a receiver that needs no CSI."""
