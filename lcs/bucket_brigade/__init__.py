"""The bucket brigade: each cycle's winners pay those of the cycle before."""
