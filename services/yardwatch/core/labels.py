"""The labels that rules know the meaning of. A model may have any others."""

PERSON, HEAD, CAP = "person", "head", "fake_helmet"  # A head in a cap or soft hat is both.
CABS = ("car", "truck", "bus", "forklift")  # People sit inside these,
RIDDEN = ("bicycle", "motorcycle", "tricycle")  # and on top of these.
VEHICLES = (*CABS, *RIDDEN)
