"""The labels that rules know the meaning of. A model may have any others."""

PERSON, HEAD, CAP = "person", "head", "fake_helmet"
CABS = ("car", "truck", "bus", "forklift")  # People sit inside these,
RIDDEN = ("bicycle", "motorcycle", "tricycle")  # and on top of these.
VEHICLES = (*CABS, *RIDDEN)
