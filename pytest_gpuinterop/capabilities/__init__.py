"""What each driver claims and what works: the facts behind `formats` and `doctor`."""
