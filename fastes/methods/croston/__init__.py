"""Intermittent demand: the methods of Croston, of Syntetos and Boylan, and of Teunter, Syntetos and Babai."""
